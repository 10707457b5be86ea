"""Sharing or erasing a corpus reaches every document, whatever the order of things."""

from datetime import UTC, datetime

from treadle_contracts.corpora import CreateCorpus, EnrolDocument, EraseCorpus
from treadle_contracts.documents import AddDocument, DocumentFile, ShareDocument
from treadle_contracts.effects import Done, Send
from treadle_contracts.identity import Principal
from treadle_contracts.kinds import Folded
from treadle_contracts.threads import Thread
from treadle_contracts.values import Blob
from treadle_fabric.corpora.corpus_rules import CORPUS, NOTICES_AT_ONCE
from treadle_fabric.corpora.document_rules import DOCUMENT


def test_a_purged_corpus_tells_a_few_documents_at_a_time_and_a_latecomer_too():
    folded, log = Folded(CORPUS.initial), []

    def take(body, effect=None):
        nonlocal folded
        sender = {"thread": Thread.derive("t", "corpus"), "principal": Principal(tenant="t", user="u")}
        received = CORPUS.input_type(id=str(len(log)), at=datetime.now(UTC), body=body, effect=effect, **sender)
        folded, commit = CORPUS.step(folded, received)
        log.append(commit)

    ids = [f"document_{number}" for number in range(50)]
    for command in (CreateCorpus(name="Notes"), *(EnrolDocument(document_id=id) for id in ids), EraseCorpus()):
        take(command)
    folded = CORPUS.fold(Folded(CORPUS.initial), log[-1:])
    take(EnrolDocument(document_id="document_late"))

    told = []
    while pending := CORPUS.pending(folded.state):
        assert len(pending) <= NOTICES_AT_ONCE + 2
        sequence, work = next(iter(pending.items()))
        told += [work.command.thread.id] if isinstance(work, Send) else []
        take(Done(), sequence)
    assert sorted(told) == sorted([*ids, "document_late"])


def test_a_notice_that_was_overtaken_does_not_share_a_document_again():
    file = DocumentFile(filename="a.txt", content=Blob(sha256="", size=0))
    commands = (
        AddDocument(corpus_id="c", file=file),
        ShareDocument(shared=False, as_of=9),
        ShareDocument(shared=True, as_of=5),
    )
    folded, sender = (
        Folded(DOCUMENT.initial),
        {"thread": Thread.derive("t", "document"), "principal": Principal(tenant="t", user="u")},
    )
    for number, body in enumerate(commands):
        folded, commit = DOCUMENT.step(
            folded, DOCUMENT.input_type(id=str(number), at=datetime.now(UTC), body=body, **sender)
        )
    assert commit.events[0].data.shared is False
