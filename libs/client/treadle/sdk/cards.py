from collections.abc import AsyncIterator

from treadle.sdk.transport import Transport
from treadle_contracts.downloads import CardType
from treadle_contracts.values import Page


class Cards:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self) -> AsyncIterator[CardType]:
        """Each type of card, with the JSON Schema of its data."""
        return self._transport.items("/v1/cards", Page[CardType])
