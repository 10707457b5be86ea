"""A candidate's thread: what a model wrote, and what its tests and its review found. It is no tool yet."""

from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.datasets import Table
from treadle_contracts.primitives.definitions import Code, Implementation, ReviewVerdict, VerifiedOn
from treadle_contracts.reviews import ReviewFinding
from treadle_contracts.values import Json, Tagged, Text, Value

FailureClass = Literal[
    "contract", "syntax", "missing_library", "input_schema", "precondition", "exception",
    "output_schema", "postcondition", "assertion", "limit", "crash",
]  # fmt: skip


class Check(Value):
    """One test, or one call with real arguments."""

    name: Text = Field(max_length=200)
    failure: FailureClass | None = None
    message: Text = Field("", max_length=10_000)


class Draft(Implementation):
    test_code: Code
    example: Json
    """Arguments for a call on the real data."""


class Build(Value):
    request: str
    draft: Draft
    datasets: tuple[Table, ...]
    """As they were, so that a review runs on the same rows."""
    checks: tuple[Check, ...]
    model: str | None
    attempts: int
    cost_usd: float | None

    @property
    def verified_on(self) -> tuple[VerifiedOn, ...]:
        """The datasets that the example was run on."""
        named = [self.draft.example.get(argument) for argument in self.draft.contract.tables]
        used = (table for table in self.datasets if table.name in named)
        return tuple(VerifiedOn(dataset_id=table.id, rows=table.rows, columns=len(table.columns)) for table in used)


class CodeReview(Value):
    verdict: ReviewVerdict
    summary: str
    findings: tuple[ReviewFinding, ...]
    model: str | None
    checks: tuple[Check, ...]
    """As they came out when run again."""


class Candidate(Value):
    id: str
    author: str
    build: Build
    review: CodeReview | None = None

    @property
    def failures(self) -> tuple[Check, ...]:
        checks = (*self.build.checks, *(self.review.checks if self.review else ()))
        return tuple(dict.fromkeys(check for check in checks if check.failure))


class KeepCandidate(Tagged):
    type: Literal["keep_candidate"] = "keep_candidate"
    build: Build


class RecordReview(Tagged):
    type: Literal["record_review"] = "record_review"
    review: CodeReview


class CandidateWritten(Tagged):
    type: Literal["candidate_written"] = "candidate_written"
    candidate: Candidate


class CandidateReviewed(Tagged):
    type: Literal["candidate_reviewed"] = "candidate_reviewed"
    review: CodeReview


CandidateInput = Annotated[KeepCandidate | RecordReview, Field(discriminator="type")]
CandidateEvent = Annotated[CandidateWritten | CandidateReviewed, Field(discriminator="type")]
