"""What a built tool promises, and the versions in which it was registered."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.values import Json, Text, Value, digest

REGISTER = "tools.register"
"""The capability that registering and retiring need."""

Level = Literal["atomic", "operation", "task", "workflow"]
ReviewVerdict = Literal["sound", "needs_changes", "unsafe"]
PrimitiveName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,55}$")]
"""It has no hyphen, so it is never another's pinned name."""
Code = Annotated[Text, Field(min_length=1, max_length=40_000)]
Condition = Annotated[Text, Field(min_length=1, max_length=1000)]


class Contract(Value):
    name: PrimitiveName
    description: Text = Field(min_length=1, max_length=1000)
    level: Level
    input_schema: Json
    tables: tuple[Text, ...] = Field((), max_length=10)
    """The arguments that name a table. The code is given each as a DataFrame."""
    output_schema: Json
    """A DataFrame is held to it as an array of objects."""
    preconditions: tuple[Condition, ...] = Field((), max_length=20)
    """Python expressions over the arguments."""
    postconditions: tuple[Condition, ...] = Field(min_length=1, max_length=20)
    """The same, with `result`."""


class Implementation(Value):
    contract: Contract
    code: Code
    """Defines `run`."""

    @property
    def digest(self) -> str:
        return digest(self.code, self.contract.model_dump_json(exclude={"name"}))


class VerifiedOn(Value):
    """A dataset, with none of its names or values. The id opens only for those who may see it."""

    dataset_id: str
    rows: int
    columns: int


class Provenance(Value):
    candidate_id: str
    author: str
    model: str | None
    verified_on: tuple[VerifiedOn, ...]
    review_model: str | None
    review_verdict: ReviewVerdict
    approved_by: str
    approved_digest: str
    """Of the code and the contract, without its name."""


class PrimitiveSummary(Value):
    """Of the current version, or of the last if all are retired."""

    name: str
    description: str
    level: Level
    version: int
    retired: bool


class Version(Implementation):
    number: int
    pinned_name: str
    provenance: Provenance
    registered_at: datetime
    retired_at: datetime | None = None

    def summary(self) -> PrimitiveSummary:
        return PrimitiveSummary(**dict(self.contract), version=self.number, retired=bool(self.retired_at))
