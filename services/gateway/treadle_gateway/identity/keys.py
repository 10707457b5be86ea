"""API keys. Only their hashes are kept, and those stay out of the log."""

import hashlib
import hmac

from cachetools import TTLCache
from pydantic import SecretStr
from sqlalchemy import Text, column, select, table
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.api import Key, NewKey
from treadle_contracts.identity import Principal
from treadle_contracts.problems import key_reused
from treadle_gateway.identity.roles import CAPABILITIES, EVERY_CAPABILITY
from treadle_gateway.identity.tenants import DEFAULT_TENANT
from treadle_runtime.database import Database

KEYS = table(
    "api_keys",
    *(column(name, Text) for name in ("id", "sha256", "tenant", "user_id", "role", "region")),
    column("created_at"),
)
SYSTEM_ADMIN = Principal(tenant=DEFAULT_TENANT, user="admin", capabilities=EVERY_CAPABILITY)
REMEMBER_SECONDS = 5


class Keys:
    def __init__(self, database: Database, admin_key: SecretStr | None) -> None:
        self._database = database
        self._admin = _hash(admin_key.get_secret_value()) if admin_key else None
        self._recent = TTLCache[str, Principal](maxsize=10_000, ttl=REMEMBER_SECONDS)

    async def principal(self, key: str) -> Principal | None:
        if (sha256 := _hash(key)) == self._admin:
            return SYSTEM_ADMIN
        if principal := self._recent.get(sha256):
            return principal
        async with self._database.transaction() as connection:
            row = (await connection.execute(select(KEYS).filter_by(sha256=sha256))).first()
            region = await _region(connection, row.tenant, row.user_id) if row else None
        if row:
            capabilities = CAPABILITIES[row.role]
            principal = Principal(tenant=row.tenant, user=row.user_id, capabilities=capabilities, region=region)
            self._recent[sha256] = principal
        return principal

    async def issue(self, wanted: NewKey, *, request_id: str, issuer_key: str) -> Key:
        """The key derives from the issuer's own, so a retry gets the same one back although it is stored nowhere."""
        key_id, secret = f"key_{request_id}", hmac.digest(issuer_key.encode(), request_id.encode(), "sha256").hex()
        key = Key(id=key_id, key=f"tdl_{secret}", tenant=wanted.tenant, role=wanted.role, user=wanted.user or key_id)
        row = {"id": key.id, "sha256": _hash(key.key), "tenant": key.tenant, "user_id": key.user, "role": key.role}
        async with self._database.transaction() as connection:
            await connection.execute(insert(KEYS).values(**row, region=wanted.region).on_conflict_do_nothing())
            if not await connection.scalar(select(KEYS.c.id).filter_by(**row, region=wanted.region)):
                raise key_reused()
            return key.model_copy(update={"region": await _region(connection, key.tenant, key.user)})


async def _region(connection: AsyncConnection, tenant: str, user: str) -> str | None:
    """The last that any of the user's keys was given."""
    given = select(KEYS.c.region).filter_by(tenant=tenant, user_id=user).where(KEYS.c.region.is_not(None))
    region: str | None = await connection.scalar(given.order_by(KEYS.c.created_at.desc()).limit(1))
    return region


def _hash(key: str) -> str:
    # Keys are long and random, so a slow hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
