"""What each role may do."""

from typing import Literal, get_args

from treadle_contracts.identity import Role

Capability = Literal[
    "agents.read", "conversations.read", "conversations.write", "datasets.read", "datasets.write", "threads.read",
    "tools.read", "tools.call", "approvals.decide", "keys.create", "admin.system", "admin.dead_letters",
    "files.read", "usage.read", "usage.read_tenant",
    "schedules.read", "schedules.write",
    "sources.read", "sources.write",
    "mcp.read",
]  # fmt: skip

_VIEWER: tuple[Capability, ...] = (
    "agents.read",
    "conversations.read",
    "datasets.read",
    "files.read",
    "threads.read",
    "tools.read",
    "schedules.read",
    "sources.read",
    "usage.read",
)
_MEMBER: tuple[Capability, ...] = (
    *_VIEWER,
    "conversations.write",
    "datasets.write",
    "tools.call",
    "schedules.write",
    "approvals.decide",
)

CAPABILITIES: dict[Role, tuple[Capability, ...]] = {
    "viewer": _VIEWER,
    "member": _MEMBER,
    "admin": (*_MEMBER, "keys.create", "sources.write", "mcp.read", "usage.read_tenant"),
}
EVERY_CAPABILITY: tuple[Capability, ...] = get_args(Capability)
