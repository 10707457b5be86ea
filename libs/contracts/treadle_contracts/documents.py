"""A document: an uploaded file on its way to passages that can be searched and cited."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Done, Failed, Work
from treadle_contracts.identity import Principal
from treadle_contracts.queries import Query
from treadle_contracts.threads import CommandRefused, Commit
from treadle_contracts.values import Blob, Page, Tagged, Value

MAX_FILE_BYTES = 200 * 2**20

Cause = Literal["scanned", "encrypted", "broken", "empty", "encoding", "unsupported", "too_large", "internal"]


class DocumentFile(Value):
    filename: str
    content: Blob
    encoding: str | None = None


class Passage(Value):
    text: str
    page: int | None = None
    """Of a PDF, counted from 1."""
    section: str | None = None
    """The headings above it, or its sheet."""


class Passages(Value):
    """What a document's blob of passages holds."""

    items: tuple[Passage, ...]


class Contents(Value):
    passages: Blob
    count: int
    pages: int | None = None
    notes: tuple[str, ...] = ()
    """What could not be read of a document that otherwise could."""


class DocumentError(Value):
    cause: Cause
    message: str


class AddDocument(Tagged):
    type: Literal["add_document"] = "add_document"
    corpus_id: str
    file: DocumentFile


class ShareDocument(Tagged):
    """From its corpus, for its entry in the catalog."""

    type: Literal["share_document"] = "share_document"
    shared: bool
    as_of: int
    """A sequence of the corpus's, since two of these may arrive in either order."""


class EraseDocument(Tagged):
    type: Literal["erase_document"] = "erase_document"


class ReadDocument(Work):
    type: Literal["read_document"] = "read_document"
    file: DocumentFile

    def service(self, thread: object) -> str:
        return "tools"


class DocumentAdded(Tagged):
    type: Literal["document_added"] = "document_added"
    document_id: str
    corpus_id: str
    owner: Principal
    file: DocumentFile


class EnrolmentAsked(Tagged):
    """The corpus is to be told of the document, so that erasing the corpus erases it too."""

    type: Literal["enrolment_asked"] = "enrolment_asked"


class DocumentRead(Tagged):
    """The outcome of `ReadDocument`, and the event that records it."""

    type: Literal["document_read"] = "document_read"
    contents: Contents


class DocumentFailed(Tagged):
    """The other outcome, and its event."""

    type: Literal["document_failed"] = "document_failed"
    error: DocumentError


class DocumentShared(Tagged):
    type: Literal["document_shared"] = "document_shared"
    shared: bool
    as_of: int


class DocumentErased(Tagged):
    type: Literal["document_erased"] = "document_erased"


class ErrandDone(Tagged):
    """A command to another thread is stored, or the thread's past is purged."""

    type: Literal["errand_done"] = "errand_done"
    effect: int


DocumentInput = Annotated[
    AddDocument | ShareDocument | EraseDocument | DocumentRead | DocumentFailed | Done | Failed,
    Field(discriminator="type"),
]
DocumentEvent = Annotated[
    DocumentAdded
    | EnrolmentAsked
    | DocumentRead
    | DocumentFailed
    | DocumentShared
    | DocumentErased
    | ErrandDone
    | CommandRefused,
    Field(discriminator="type"),
]
DocumentCommit = Commit[DocumentInput, DocumentEvent]


class Document(Value):
    """As the API shows it."""

    id: str
    corpus_id: str
    filename: str
    created_at: datetime
    status: Literal["reading", "indexing", "ready", "failed"] = "reading"
    passages: int | None = None
    pages: int | None = None
    notes: tuple[str, ...] = ()
    error: DocumentError | None = None


class ListDocuments(Query[Page[Document]]):
    """Of a corpus that the principal may see, newest first."""

    service = "fabric"
    name = "list_documents"

    corpus_id: str
    id: str | None = None
    cursor: int | None = None
    limit: int = 100


class DocumentContents(Value):
    id: str
    filename: str
    contents: Contents


class GetContents(Query[DocumentContents]):
    """Refused with 404 unless the principal may see the document, and with 409 unless it has been read."""

    service = "fabric"
    name = "get_contents"

    id: str
