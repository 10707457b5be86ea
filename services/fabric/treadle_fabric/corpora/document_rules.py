"""A document is read by the tools service, and tells its corpus only its id: erasing it leaves nothing there."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from treadle_contracts import documents as words
from treadle_contracts.corpora import EnrolDocument
from treadle_contracts.documents import DocumentEvent, DocumentInput
from treadle_contracts.effects import Done, Failed, Purge, Send, Work
from treadle_contracts.kinds import Kind
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.threads import CommandRefused, Input, Recorded, Thread
from treadle_contracts.values import Opaque


@dataclass(frozen=True, kw_only=True)
class Document:
    added: words.DocumentAdded | None = None
    sharing: words.DocumentShared | None = None
    erased: bool = False
    awaiting: Mapping[int, words.ReadDocument | Send | Purge] = field(default_factory=dict)


def decide(document: Document, received: Input[DocumentInput]) -> list[DocumentEvent]:
    if received.effect:
        return _settle(document, received.effect, received.body)
    match received.body:
        case words.AddDocument(corpus_id=corpus_id, file=file) if document == Document() and received.principal:
            added = words.DocumentAdded(
                document_id=received.thread.id, corpus_id=corpus_id, owner=received.principal, file=file
            )
            return [added, words.EnrolmentAsked()]
        case words.ShareDocument(shared=shared, as_of=as_of) if document.added:
            overtaken = document.sharing if document.sharing and document.sharing.as_of > as_of else None
            return [overtaken or words.DocumentShared(shared=shared, as_of=as_of)]
        case words.EraseDocument() if not document.erased:
            return [words.DocumentErased()]
        case Failed(cause=cause, message=message):
            refused = Refused(500, cause, message)
        case _:
            refused = not_found("document")
    return [CommandRefused(command_id=received.id, problem=refused.problem)]


def _settle(document: Document, effect: int, outcome: DocumentInput) -> list[DocumentEvent]:
    match document.awaiting.get(effect), outcome:
        case words.ReadDocument(), words.DocumentRead() | words.DocumentFailed() as told:
            return [told]
        case words.ReadDocument(), Failed(message=message):
            return [words.DocumentFailed(error=words.DocumentError(cause="internal", message=message))]
        case Send() | Purge(), Done():
            return [words.ErrandDone(effect=effect)]
    return []  # An errand that failed stays pending, and so is issued again: an erasure is never given up.


def evolve(document: Document, recorded: Recorded[DocumentEvent]) -> Document:
    awaiting = document.awaiting
    match event := recorded.data:
        case words.DocumentAdded():
            return Document(added=event, awaiting={recorded.sequence: words.ReadDocument(file=event.file)})
        case words.EnrolmentAsked() if added := document.added:
            enrol = Input[Opaque](
                id=added.document_id,
                thread=Thread(tenant=added.owner.tenant, id=added.corpus_id),
                at=recorded.at,
                principal=added.owner,
                body=Opaque.of(EnrolDocument(document_id=added.document_id)),
            )
            return replace(document, awaiting={**awaiting, recorded.sequence: Send(command=enrol)})
        case words.DocumentRead() | words.DocumentFailed():
            return replace(document, awaiting={at: work for at, work in awaiting.items() if isinstance(work, Send)})
        case words.DocumentShared():
            return replace(document, sharing=event)
        case words.ErrandDone(effect=done):
            return replace(document, awaiting={at: work for at, work in awaiting.items() if at != done})
        case words.DocumentErased():
            return Document(erased=True, awaiting={recorded.sequence: Purge()})
    return document


def pending(document: Document) -> Mapping[int, Work]:
    return document.awaiting


DOCUMENT = Kind[Document, DocumentInput, DocumentEvent](
    name="document",
    initial=Document(),
    inputs=DocumentInput,
    events=DocumentEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
