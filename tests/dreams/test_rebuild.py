"""Everything that the fabric knows comes back from the log."""

from contextlib import suppress

import asyncpg

from tests.dreams.seeding import dream, tables, use
from tests.support.platform import SERVICES, running_platform
from tests.support.waiting import eventually
from treadle.testing import Call, Reply

SHOP = ("orders", "customers", "products")
EXPORT = Reply(calls=[Call("export", {"data": "SELECT 1 AS n", "format": "parquet"})])


def settled(value):
    """Without what falls with the clock."""
    if isinstance(value, dict):
        return {name: settled(part) for name, part in value.items() if name not in {"temperature", "weight"}}
    return list(map(settled, value)) if isinstance(value, list) else value


async def test_a_dropped_schema_comes_back_the_same_with_no_call_to_a_chat_model(servers, tmp_path, model):
    async with running_platform(servers, tmp_path, model, (*SERVICES, "dream")) as platform:
        api = await platform.member(role="admin")
        model.script = lambda body: (
            EXPORT if "tools" in body and body["messages"][-1]["role"] == "user" else Reply("Ok")
        )
        ids = await tables(api, *SHOP)
        for _ in range(3):
            await api.turn(await use(api, *SHOP), "Export it.")
        await api.post("/v1/kits", {"name": "Mine", "members": [{"dataset_id": ids["orders"]}]})
        await api.post(f"/v1/catalog/{ids['orders']}/share")
        corpus = f"/v1/corpora/{(await api.post('/v1/corpora', {'name': 'Handbook'}))['id']}"
        await api.request("POST", f"{corpus}/documents", files={"file": ("leave.md", b"# Leave\n\nYou get 25 days.")})
        await dream(api)

        async def everything():
            with suppress(AssertionError):  # It is unavailable while it is rebuilt.
                paths = ["/v1/kits", "/v1/rules", "/v1/observations", "/v1/dreams", f"{corpus}/documents"]
                paths += [f"/v1/datasets/{id}/relationships" for id in ids.values()]
                found = {path: await api.all(path) for path in paths}
                found["catalog"] = await api.all("/v1/catalog", order="age")
                found["entries"] = [await api.get(f"/v1/catalog/{id}") for id in ids.values()]
                found["search"] = (await api.post(f"{corpus}/search", {"query": "holiday"}))["items"]
                ready = found[f"{corpus}/documents"][0]["status"] == "ready"
                return (
                    ready
                    and all(found.values())
                    and all(e["intelligence"] for e in found["entries"])
                    and settled(found)
                )

        before, asked = await eventually(everything, seconds=60), len(model.requests)
        assert sorted(len(kit["members"]) for kit in before["/v1/kits"]) == [1, 3]

        platform.kill("fabric")
        postgres = await asyncpg.connect(servers.postgres_url)
        await postgres.execute(f"DROP SCHEMA {platform.prefix}_fabric CASCADE")
        await postgres.close()
        await platform.start("fabric")
        assert (await eventually(everything, seconds=60), len(model.requests)) == (before, asked)
