"""A candidate is written once. Each review takes the place of the one before."""

from dataclasses import dataclass

from treadle_contracts.kinds import Kind
from treadle_contracts.primitives import candidates as words
from treadle_contracts.primitives.candidates import Candidate, CandidateEvent, CandidateInput
from treadle_contracts.threads import Input, Recorded


@dataclass(frozen=True)
class Candidacy:
    candidate: Candidate | None = None


def decide(candidacy: Candidacy, received: Input[CandidateInput]) -> list[CandidateEvent]:
    match received.body:
        case words.KeepCandidate(build=build) if received.principal and not candidacy.candidate:
            candidate = Candidate(id=received.thread.id, author=received.principal.user, build=build)
            return [words.CandidateWritten(candidate=candidate)]
        case words.RecordReview(review=review) if candidacy.candidate:
            return [words.CandidateReviewed(review=review)]
    return []


def evolve(candidacy: Candidacy, recorded: Recorded[CandidateEvent]) -> Candidacy:
    if isinstance(event := recorded.data, words.CandidateWritten):
        return Candidacy(event.candidate)
    assert candidacy.candidate
    return Candidacy(candidacy.candidate.model_copy(update={"review": event.review}))


CANDIDATE = Kind[Candidacy, CandidateInput, CandidateEvent](
    name="candidate", initial=Candidacy(), inputs=CandidateInput, events=CandidateEvent, decide=decide, evolve=evolve
)
