from collections.abc import AsyncGenerator, AsyncIterator

from treadle.sdk.transport import Transport, parse, segment
from treadle_contracts.downloads import File, Link
from treadle_contracts.values import Page


class Files:
    """What tools made: exports, charts, maps and models."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def get(self, file_id: str) -> File:
        return parse(await self._transport.get(_path(file_id)), File)

    def content(self, file_id: str) -> AsyncGenerator[bytes, None]:
        """Its bytes as they arrive. Raises if they stop short."""
        return self._transport.download(f"{_path(file_id)}/content")

    async def link(self, file_id: str, *, seconds: int | None = None) -> Link:
        """An address that needs no key, for an hour unless `seconds` says otherwise."""
        link = parse(await self._transport.get(f"{_path(file_id)}/link", seconds=seconds), Link)
        return link.model_copy(update={"url": self._transport.address(link.url)})

    def list(self) -> AsyncIterator[File]:
        """Newest first."""
        return self._transport.items("/v1/files", Page[File])


def _path(file_id: str) -> str:
    return f"/v1/files/{segment(file_id)}"
