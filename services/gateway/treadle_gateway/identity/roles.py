"""What each role may do."""

from typing import Literal, get_args

from treadle_contracts.identity import Role

Capability = Literal[
    "agents.read", "conversations.read", "conversations.write", "datasets.read", "datasets.write", "threads.read",
    "tools.read", "tools.call", "approvals.decide", "keys.create", "admin.system",
]  # fmt: skip

_VIEWER: tuple[Capability, ...] = ("agents.read", "conversations.read", "datasets.read", "threads.read", "tools.read")
_MEMBER: tuple[Capability, ...] = (*_VIEWER, "conversations.write", "datasets.write", "tools.call", "approvals.decide")

CAPABILITIES: dict[Role, tuple[Capability, ...]] = {
    "viewer": _VIEWER,
    "member": _MEMBER,
    "admin": (*_MEMBER, "keys.create"),
}
EVERY_CAPABILITY: tuple[Capability, ...] = get_args(Capability)
