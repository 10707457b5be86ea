"""The tool path: how a tool is described, called and answered."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.datasets import Column, Table
from treadle_contracts.effects import Work
from treadle_contracts.identity import Principal
from treadle_contracts.threads import Thread
from treadle_contracts.values import Json, Tagged, Value


class ToolSpec(Value):
    name: str
    description: str
    parameters: Json
    """The JSON Schema of its arguments."""
    service: str
    """The service whose queue takes its calls."""
    idempotent: bool
    needs_tables: bool = False


class ToolWarning(Value):
    code: str
    message: str


class Ok(Value):
    kind: Literal["ok"] = "ok"
    rows: tuple[Json, ...] = ()
    columns: tuple[Column, ...] = Field((), alias="schema")
    """Measured from the rows, never declared."""
    data: Json = Field(default_factory=dict)
    warnings: tuple[ToolWarning, ...] = ()


class Alternative(Value):
    label: str
    score: float
    """From 0 to 1."""


class Hint(Value):
    """The call was wrong in a way that the caller can mend. It has no data and has changed nothing."""

    kind: Literal["hint"] = "hint"
    hint_kind: Literal["schema", "fetch", "ambiguous"]
    message: str
    alternatives: tuple[Alternative, ...] = ()


class Err(Value):
    """The call failed, and rewording it would not help."""

    kind: Literal["err"] = "err"
    err_kind: Literal["cancelled", "denied", "internal", "limit", "outcome_unknown", "timeout", "unavailable"]
    message: str


ToolResult = Annotated[Ok | Hint | Err, Field(discriminator="kind")]


class RunTool(Work):
    type: Literal["run_tool"] = "run_tool"
    name: str
    arguments: Json
    principal: Principal
    tables: tuple[Table, ...] = ()
    """Those attached to the conversation."""
    owner: str
    repeatable: bool

    def service(self, thread: Thread) -> str:
        return self.owner

    def idempotent(self) -> bool:
        return self.repeatable


class ToolAnswered(Tagged):
    type: Literal["tool_answered"] = "tool_answered"
    result: ToolResult


class ToolsRegistered(Tagged):
    """All the tools of one service, in place of those that it registered before."""

    type: Literal["tools_registered"] = "tools_registered"
    tools: tuple[ToolSpec, ...]


def closest(wanted: str, known: Iterable[str]) -> tuple[Alternative, ...]:
    """Up to five of the known names, the likeliest first."""
    wanted = wanted.casefold()[:200]

    def score(name: str) -> float:
        matcher = SequenceMatcher(None, wanted, name.casefold())
        # Half of the score is for holding the wanted name whole, as `body_mass_g` holds `mass`.
        return round((matcher.ratio() + matcher.find_longest_match().size / max(len(wanted), 1)) / 2, 2)

    options = [Alternative(label=name, score=score(name)) for name in dict.fromkeys(known)]
    return tuple(sorted(options, key=lambda option: -option.score)[:5])
