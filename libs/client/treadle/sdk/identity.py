from treadle.sdk.transport import Transport, parse
from treadle_contracts.api import Created, Key
from treadle_contracts.identity import Role


class Tenants:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def create(self, tenant: str, *, idempotency_key: str | None = None) -> Created:
        return parse(await self._transport.post("/v1/tenants", idempotency_key, id=tenant), Created)


class Keys:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def create(
        self,
        tenant: str,
        role: Role,
        *,
        user: str | None = None,
        region: str | None = None,
        idempotency_key: str | None = None,
    ) -> Key:
        """Keys with the same `user` open the same threads. By default each key is a user of its own."""
        fields = {"tenant": tenant, "role": role, "user": user, "region": region}
        return parse(await self._transport.post("/v1/keys", idempotency_key, **fields), Key)
