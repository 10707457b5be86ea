"""What the routes work with."""

from dataclasses import dataclass

from treadle_contracts.identity import CreateTenant, TenantCreated
from treadle_gateway.files.links import Links
from treadle_gateway.identity.keys import Keys
from treadle_gateway.threads.feed import Feed
from treadle_gateway.threads.ownership import Ownership
from treadle_gateway.tools.quota import Quota
from treadle_runtime.commands import Commands
from treadle_runtime.host import Host
from treadle_runtime.service import Service


@dataclass(frozen=True, kw_only=True)
class Gateway:
    service: Service
    keys: Keys
    links: Links
    tenants: Host[bool, CreateTenant, TenantCreated]
    ownership: Ownership
    commands: Commands
    feed: Feed
    quota: Quota
