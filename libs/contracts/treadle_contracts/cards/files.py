"""Files that a card offers for download."""

from typing import Self

from treadle_contracts.cards.base import CardData
from treadle_contracts.files import StoredFile
from treadle_contracts.values import Value


class OfferedFile(Value):
    file_id: str
    filename: str
    media_type: str
    size: int
    """In bytes."""

    @classmethod
    def of(cls, file: StoredFile) -> Self:
        return cls(file_id=file.id, filename=file.filename, media_type=file.media_type, size=file.content.size)


class FileDownload(OfferedFile, CardData):
    """A file that a tool made."""

    card_type = "file_download"
