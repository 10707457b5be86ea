"""Erasing a corpus reaches every document, whatever the order of things."""

from datetime import UTC, datetime

from treadle_contracts.corpora import CreateCorpus, EnrolDocument, EraseCorpus
from treadle_contracts.effects import Done, Send
from treadle_contracts.identity import Principal
from treadle_contracts.kinds import Folded
from treadle_contracts.threads import Thread
from treadle_fabric.corpora.corpus_rules import CORPUS, DISMISSED_AT_ONCE


def test_a_purged_corpus_dismisses_a_few_documents_at_a_time_and_a_latecomer_too():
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
        assert len(pending) <= DISMISSED_AT_ONCE + 2
        sequence, work = next(iter(pending.items()))
        told += [work.command.thread.id] if isinstance(work, Send) else []
        take(Done(), sequence)
    assert sorted(told) == sorted([*ids, "document_late"])
