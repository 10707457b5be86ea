"""A file is kept once, and never changes."""

from dataclasses import dataclass

from treadle_contracts.files import FileKept, KeepFile, StoredFile
from treadle_contracts.kinds import Kind
from treadle_contracts.threads import Input, Recorded


@dataclass(frozen=True)
class File:
    stored: StoredFile | None = None


def decide(file: File, received: Input[KeepFile]) -> list[FileKept]:
    return [] if file.stored else [FileKept(file=received.body.file)]


def evolve(_: File, recorded: Recorded[FileKept]) -> File:
    return File(recorded.data.file)


FILE = Kind[File, KeepFile, FileKept](
    name="file", initial=File(), inputs=KeepFile, events=FileKept, decide=decide, evolve=evolve
)
