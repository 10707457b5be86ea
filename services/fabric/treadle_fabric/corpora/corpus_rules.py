"""A corpus keeps the ids of its documents so as to share and erase them with itself, even one that arrives later."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from treadle_contracts import corpora as words
from treadle_contracts.corpora import CorpusEvent, CorpusInput
from treadle_contracts.documents import EraseDocument, ErrandDone, ShareDocument
from treadle_contracts.effects import Done, Failed, Purge, Send, Work
from treadle_contracts.identity import Principal
from treadle_contracts.kinds import Kind
from treadle_contracts.problems import Refused, not_found
from treadle_contracts.threads import CommandRefused, Input, Recorded, Thread
from treadle_contracts.values import Opaque

NOTICES_AT_ONCE = 16
"""Every commit lists what is pending, so telling all documents at once would make the log grow with their square."""


@dataclass(frozen=True, kw_only=True)
class Corpus:
    owner: Principal | None = None
    shared: bool = False
    erased: bool = False
    document_ids: tuple[str, ...] = ()
    untold: tuple[str, ...] = ()
    """Those still to be told of the latest change."""
    awaiting: Mapping[int, Send | Purge] = field(default_factory=dict)


def decide(corpus: Corpus, received: Input[CorpusInput]) -> list[CorpusEvent]:
    owner, ids = corpus.owner, corpus.document_ids
    match received.body:
        case Done() if received.effect and received.effect in corpus.awaiting:
            return [ErrandDone(effect=received.effect), *_notices(corpus.untold[:1])]
        case _ if received.effect:
            return []  # An errand that failed stays pending, and so is issued again: an erasure is never given up.
        case words.CreateCorpus(name=name) if not owner and received.principal:
            return [words.CorpusCreated(name=name, owner=received.principal)]
        case words.EnrolDocument(document_id=id):
            return [words.DocumentEnrolled(document_id=id), *_notices((id,) if corpus.shared or corpus.erased else ())]
        case words.ShareCorpus(shared=shared) if owner and not corpus.erased:
            room = max(NOTICES_AT_ONCE - len(corpus.awaiting), 0)
            return [words.CorpusShared(shared=shared), *_notices(ids[:room])]
        case words.EraseCorpus() if owner and not corpus.erased:
            return [words.CorpusErased(owner=owner, document_ids=ids), *_notices(ids[:NOTICES_AT_ONCE])]
        case Failed(cause=cause, message=message):
            refused = Refused(500, cause, message)
        case _:
            refused = not_found("corpus")
    return [CommandRefused(command_id=received.id, problem=refused.problem)]


def _notices(ids: tuple[str, ...]) -> list[CorpusEvent]:
    return [words.NoticeAsked(document_id=id) for id in ids]


def evolve(corpus: Corpus, recorded: Recorded[CorpusEvent]) -> Corpus:
    sequence = recorded.sequence
    match recorded.data:
        case words.CorpusCreated(owner=owner):
            return replace(corpus, owner=owner)
        case words.DocumentEnrolled(document_id=id):
            return replace(corpus, document_ids=(*corpus.document_ids, id))
        case words.CorpusShared(shared=shared):
            return replace(corpus, shared=shared, untold=corpus.document_ids)
        case words.CorpusErased(owner=owner, document_ids=ids):
            return Corpus(owner=owner, erased=True, untold=ids, awaiting={sequence: Purge()})
        case words.NoticeAsked(document_id=id) if corpus.owner:
            notice = Input[Opaque](
                id=f"notice_{sequence}",
                thread=Thread(tenant=corpus.owner.tenant, id=id),
                at=recorded.at,
                principal=corpus.owner,
                body=Opaque.of(
                    EraseDocument() if corpus.erased else ShareDocument(shared=corpus.shared, as_of=sequence)
                ),
            )
            untold = tuple(other for other in corpus.untold if other != id)
            return replace(corpus, untold=untold, awaiting={**corpus.awaiting, sequence: Send(command=notice)})
        case ErrandDone(effect=done):
            return replace(corpus, awaiting={at: work for at, work in corpus.awaiting.items() if at != done})
    return corpus


def pending(corpus: Corpus) -> Mapping[int, Work]:
    return corpus.awaiting


CORPUS = Kind[Corpus, CorpusInput, CorpusEvent](
    name="corpus",
    initial=Corpus(),
    inputs=CorpusInput,
    events=CorpusEvent,
    decide=decide,
    evolve=evolve,
    pending=pending,
)
