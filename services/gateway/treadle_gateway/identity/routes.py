from typing import Annotated

from fastapi import APIRouter

from treadle_contracts.api import Created, Key, NewKey, NewTenant
from treadle_contracts.identity import CreateTenant
from treadle_contracts.problems import Refused, not_found
from treadle_gateway.http.caller import Caller, changes
from treadle_gateway.identity.tenants import tenant_thread

router = APIRouter(tags=["identity"])


@router.post("/v1/tenants", status_code=201)
async def create_tenant(body: NewTenant, caller: Annotated[Caller, changes("admin.system")]) -> Created:
    command = caller.command(tenant_thread(body.id), "create", CreateTenant(tenant=body.id))
    if not await caller.gateway.tenants.take(command):
        raise Refused(409, "tenant_exists", f"The tenant {body.id} exists already.")
    return Created(id=body.id)


@router.post("/v1/keys", status_code=201)
async def create_key(body: NewKey, caller: Annotated[Caller, changes("keys.create")]) -> Key:
    """The answer is the only place where the key is shown."""
    principal, gateway = caller.principal, caller.gateway
    in_reach = body.tenant == principal.tenant or "admin.system" in principal.capabilities
    if not in_reach or not await gateway.tenants.state(tenant_thread(body.tenant), at_least=1):
        raise not_found("tenant")
    return await gateway.keys.issue(body, request_id=caller.request_id, issuer_key=caller.key)
