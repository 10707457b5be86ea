"""A tenant is a thread of its own, so the list of tenants survives the loss of every table."""

from typing import Any

from treadle_contracts.identity import CreateTenant, TenantCreated
from treadle_contracts.kinds import Kind
from treadle_contracts.threads import Input, Recorded, Thread

DEFAULT_TENANT = "default"


def tenant_thread(tenant: str) -> Thread:
    return Thread.derive(tenant, "tenant")


def decide(exists: bool, received: Input[CreateTenant]) -> list[TenantCreated]:
    return [] if exists else [TenantCreated(tenant=received.body.tenant)]


def evolve(_exists: bool, _recorded: Recorded[Any]) -> bool:
    return True


TENANT = Kind[bool, CreateTenant, TenantCreated](
    name="tenant", initial=False, inputs=CreateTenant, events=TenantCreated, decide=decide, evolve=evolve
)
