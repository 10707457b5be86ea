"""The bodies of the HTTP API, shared by the gateway and the SDK."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from treadle_contracts.datasets import CatalogEntry, Column
from treadle_contracts.identity import Role, TenantId
from treadle_contracts.values import MAX_NESTING, Json, Text, Value, nests_too_deeply, storable


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _entering(value: object) -> object:
    if nests_too_deeply(value):
        raise ValueError(f"must not nest more than {MAX_NESTING} levels deep")
    return storable(value)


class Body(Value):
    """A request. A misspelt field is an error, since ignoring it would silently do something else."""

    model_config = ConfigDict(extra="forbid")


class NewConversation(Body):
    pass


class NewMessage(Body):
    text: Annotated[Text, AfterValidator(_not_blank)]


class Cancellation(Body):
    turn_id: str | None = Field(None, pattern=r"^turn_[0-9a-f]{24}$")


class ToolCall(Body):
    arguments: Annotated[Json, BeforeValidator(_entering)] = Field(default_factory=dict)
    conversation_id: Text | None = None


class NewTenant(Body):
    id: TenantId


class NewKey(Body):
    tenant: TenantId
    role: Role
    user: str | None = Field(None, pattern=r"^[\w.@+-]{1,128}$")
    """Whose threads the key opens. By default each key is a user of its own."""


class Created(Value):
    id: str


class TurnAccepted(Value):
    turn_id: str


class CancelAccepted(Value):
    turn_id: str | None
    """None if the conversation has had no turn, or the turn engine has not answered yet."""


class CallPending(Value):
    """A tool call that is stored and has not finished. Its result will be in this conversation's stream."""

    conversation_id: str
    call_id: str


class Key(Value):
    id: str
    key: str
    tenant: str
    role: Role
    user: str


class Dataset(Value):
    id: str
    filename: str
    status: Literal["reading", "ready", "failed"]
    created_at: datetime
    conversation_id: str | None = None
    name: str | None = None
    """Its SQL table."""
    rows: int | None = None
    columns: tuple[Column, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None

    @classmethod
    def of(cls, entry: CatalogEntry) -> "Dataset":
        measured = dict(entry.table) if entry.table else {}
        return cls.model_validate(dict(entry) | measured)
