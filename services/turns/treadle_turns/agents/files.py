"""An agent file, as it is written. docs/agents.md describes each field."""

from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, model_validator

from treadle_contracts.values import Strict
from treadle_runtime.json_schemas import usable
from treadle_runtime.tenancy import TurnSettings

SUFFIXES = (".yaml", ".yml")


def _pinned(commit: object) -> object:
    if not (isinstance(commit, str) and len(commit) == 40 and set(commit.lower()) <= set("0123456789abcdef")):
        raise ValueError("must be a commit's whole hash, 40 hex digits, since a branch or a tag can move")
    return commit.lower()


class SkillSource(Strict):
    path: str = "."
    git: str | None = Field(None, min_length=1, repr=False)
    commit: Annotated[str | None, BeforeValidator(_pinned)] = None
    always_on: bool | None = None
    model: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_a_path(cls, written: object) -> object:
        return {"path": written} if isinstance(written, str) else written

    @model_validator(mode="after")
    def _names_a_place(self) -> Self:
        if bool(self.git) != bool(self.commit):
            raise ValueError("`git` and `commit` go together")
        if not self.git and "path" not in self.model_fields_set:
            raise ValueError("needs `path` or `git`")
        return self


class AgentFile(TurnSettings):
    base: str | None = None
    description: str = Field("", max_length=1024)
    prompt: str | None = None
    prompt_file: str | None = None
    tools: tuple[str, ...] | None = None
    skills: tuple[SkillSource, ...] = ()
    delegates: tuple[str, ...] = ()
    output_schema: Annotated[dict[str, JsonValue], AfterValidator(usable)] | None = None
    validator: str | None = None

    @model_validator(mode="after")
    def _has_one_prompt(self) -> Self:
        if self.prompt is not None and self.prompt_file is not None:
            raise ValueError("give `prompt` or `prompt_file`, and not both")
        if self.prompt is None and not self.prompt_file and not self.base:
            raise ValueError("it needs `prompt` or `prompt_file`, or a `base` that has one")
        return self
