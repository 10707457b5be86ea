from collections.abc import AsyncIterator

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.dead_letters import DeadLetter, Retried
from treadle_contracts.values import Page


class DeadLetters:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def list(self, *, tenant: str | None = None) -> AsyncIterator[DeadLetter]:
        """Oldest first, without their payloads."""
        return self._transport.items("/v1/dead-letters", Page[DeadLetter], tenant=tenant)

    async def get(self, letter_id: int) -> DeadLetter:
        return parse(await self._transport.get(_path(letter_id)), DeadLetter)

    async def retry(self, letter_id: int, *, even_if_repeated: bool = False) -> Retried:
        """A call that is not idempotent may have happened already, and so is refused without `even_if_repeated`."""
        response = await self._transport.post(f"{_path(letter_id)}/retry", None, even_if_repeated=even_if_repeated)
        return parse(response, Retried)

    async def discard(self, letter_id: int) -> None:
        await self._transport.change("DELETE", _path(letter_id), None)


def _path(letter_id: int) -> str:
    return f"/v1/dead-letters/{segment(str(letter_id))}"
