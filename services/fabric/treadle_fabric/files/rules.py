"""A file is kept once, and its content never changes."""

from treadle_contracts.effects import Done, Failed
from treadle_contracts.entries import EntryPurged
from treadle_contracts.files import FileEvent, FileInput, FileKept, KeepFile
from treadle_contracts.kinds import Kind
from treadle_contracts.threads import Input, Recorded
from treadle_fabric.catalog.rules import Standing, decide_standing, evolve_standing


def decide(file: Standing, received: Input[FileInput]) -> list[FileEvent]:
    match received.body:
        case _ if file.is_foreign(received):
            return []
        case KeepFile(file=stored):
            assert received.principal
            return [] if file.owner else [FileKept(file=stored, owner=received.principal.user)]
        case Done() | Failed():
            return [EntryPurged()] if file.purge and received.effect == file.purge else []
        case command:
            return [*decide_standing(file, received.id, command)]


def evolve(file: Standing, recorded: Recorded[FileEvent]) -> Standing:
    if isinstance(event := recorded.data, FileKept):
        return Standing(owner=event.owner, durable=True, sources=event.file.lineage.sources)
    return evolve_standing(file, recorded.sequence, event)


FILE = Kind[Standing, FileInput, FileEvent](
    name="file",
    initial=Standing(),
    inputs=FileInput,
    events=FileEvent,
    decide=decide,
    evolve=evolve,
    pending=Standing.pending,
)
