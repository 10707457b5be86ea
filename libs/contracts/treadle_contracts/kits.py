"""A kit: datasets that belong together, in one user's eyes. Nothing leaves it but by being marked."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from treadle_contracts.effects import Failed
from treadle_contracts.problems import Problem
from treadle_contracts.queries import Query
from treadle_contracts.threads import CommandRefused, Commit
from treadle_contracts.values import Page, Strict, Tagged, Text, Value

MAX_MEMBERS = 1000

KitName = Annotated[Text, Field(min_length=1, max_length=200)]
Origin = Literal["user", "dream"]


class NewMember(Strict):
    dataset_id: Annotated[Text, Field(max_length=64)]
    reason: Annotated[Text, Field(min_length=1, max_length=1000)] = "Added by its owner."


class NewKit(Strict):
    name: KitName
    members: tuple[NewMember, ...] = Field((), max_length=MAX_MEMBERS)


class KitChanges(Strict):
    name: KitName | None = None
    pinned: bool | None = None


class Adding(Tagged):
    members: tuple[NewMember, ...]
    problem: Problem | None = None
    """The fabric sets it if the sender cannot see one of the datasets."""


class CreateKit(Adding):
    type: Literal["create_kit"] = "create_kit"
    name: str


class AddToKit(Adding):
    type: Literal["add_to_kit"] = "add_to_kit"


class RemoveFromKit(Tagged):
    type: Literal["remove_from_kit"] = "remove_from_kit"
    dataset_id: Text


class ChangeKit(Tagged):
    type: Literal["change_kit"] = "change_kit"
    changes: KitChanges


class DeleteKit(Tagged):
    type: Literal["delete_kit"] = "delete_kit"


class FindKit(Tagged):
    """A dream's word on who belongs together now. With no members, the group has come apart."""

    type: Literal["find_kit"] = "find_kit"
    members: tuple[NewMember, ...]
    name: str = ""
    """For a kit that is new."""


class KitCreated(Tagged):
    type: Literal["kit_created"] = "kit_created"
    owner: str
    name: str
    origin: Origin


class KitChanged(Tagged):
    type: Literal["kit_changed"] = "kit_changed"
    changes: KitChanges


class KitMembersAdded(Tagged):
    type: Literal["kit_members_added"] = "kit_members_added"
    members: tuple[NewMember, ...]
    by: Origin


class KitMembersRemoved(Tagged):
    type: Literal["kit_members_removed"] = "kit_members_removed"
    dataset_ids: tuple[str, ...]
    by: Origin


class KitDeleted(Tagged):
    type: Literal["kit_deleted"] = "kit_deleted"


KitInput = Annotated[
    CreateKit | AddToKit | RemoveFromKit | ChangeKit | DeleteKit | FindKit | Failed, Field(discriminator="type")
]
KitEvent = Annotated[
    KitCreated | KitChanged | KitMembersAdded | KitMembersRemoved | KitDeleted | CommandRefused,
    Field(discriminator="type"),
]
KitCommit = Commit[KitInput, KitEvent]


class KitMember(Value):
    dataset_id: str
    name: str
    reason: str
    added_by: Origin
    temperature: int


class Kit(Value):
    id: str
    name: str
    origin: Origin
    pinned: bool
    """Dreams leave a pinned kit as it is."""
    created_at: datetime
    temperature: int
    """The mean of its members'."""
    members: tuple[KitMember, ...]
    """Those that its owner can see, the hottest first."""


class ListKits(Query[Page[Kit]]):
    """The principal's own, the hottest first."""

    service = "fabric"
    name = "list_kits"

    id: str | None = None
    cursor: int = 0
    limit: int = 100
