from collections.abc import AsyncIterator

from treadle.sdk.transport import Transport
from treadle_contracts.embeddings import EmbeddingModel
from treadle_contracts.values import Page


class EmbeddingModels:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self) -> AsyncIterator[EmbeddingModel]:
        """The model that serves searches, and then any that is to replace it. For the system admin."""
        return self._transport.items("/v1/embedding-models", Page[EmbeddingModel])
