"""Primitives and candidates as the API shows them, and the queries for them."""

from typing import Self

from pydantic import PositiveInt

from treadle_contracts.primitives.candidates import Candidate, Check
from treadle_contracts.primitives.definitions import (
    Implementation,
    PrimitiveSummary,
    ReviewVerdict,
    VerifiedOn,
    Version,
)
from treadle_contracts.problems import Refused
from treadle_contracts.queries import Query
from treadle_contracts.reviews import ReviewFinding
from treadle_contracts.values import Page, Strict


class Primitive(PrimitiveSummary):
    id: str
    versions: tuple[Version, ...]
    """Oldest first."""


class CandidateView(Implementation):
    id: str
    author: str
    model: str | None
    attempts: int
    cost_usd: float | None
    verified_on: tuple[VerifiedOn, ...]
    passed: bool
    verdict: ReviewVerdict | None = None
    summary: str = ""
    findings: tuple[ReviewFinding, ...] = ()
    checks: tuple[Check, ...] = ()
    test_code: str | None = None
    """This and the checks may quote the data, so only the author has them."""

    @classmethod
    def of(cls, candidate: Candidate, reader: str) -> Self:
        build, review = candidate.build, candidate.review
        own = {"checks": (review or build).checks, "test_code": build.draft.test_code}
        fields = {
            **build.model_dump(include={"model", "attempts", "cost_usd"}),
            **(review.model_dump(include={"verdict", "summary", "findings"}) if review else {}),
            **(own if reader == candidate.author else {}),
        }
        return cls(
            id=candidate.id,
            author=candidate.author,
            contract=build.draft.contract,
            code=build.draft.code,
            verified_on=build.verified_on,
            passed=not candidate.failures,
            **fields,
        )


class Retirement(Strict):
    version: PositiveInt | None = None
    """By default all of them."""


def no_such_primitive() -> Refused:
    return Refused(404, "not_found", "There is no such primitive. GET /v1/primitives lists this tenant's.")


class ListPrimitives(Query[Page[PrimitiveSummary]]):
    service = "tools"
    name = "list_primitives"

    cursor: int | None = None
    limit: int = 100


class FindPrimitives(Query[Page[PrimitiveSummary]]):
    """Those that are not retired, the nearest in meaning first."""

    service = "fabric"
    name = "find_primitives"

    text: str
    limit: int


class GetPrimitive(Query[Primitive]):
    service = "tools"
    name = "get_primitive"

    primitive: str


class GetCandidate(Query[CandidateView]):
    service = "tools"
    name = "get_candidate"

    id: str
