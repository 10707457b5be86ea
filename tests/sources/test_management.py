"""Registering sources, and what is kept about them."""

import asyncio
import json
import time

import pytest
import yaml
from aiohttp import web

from tests.client.command import Command
from tests.support.waiting import eventually
from treadle import Client, TreadleError


async def test_an_admin_keeps_the_sources_that_only_their_tenant_sees(platform, api, remote):
    member, stranger = await platform.member(api.tenant), await platform.member(role="admin")
    async with Client(api.url, api.key) as client:
        await client.sources.register(**remote.definition())
        with pytest.raises(TreadleError, match="already"):
            await client.sources.register(**remote.definition())
        await client.sources.register(**remote.definition(name="bank"))
        with pytest.raises(TreadleError, match="may have 2 sources"):
            await client.sources.register(**remote.definition(name="third"))
        assert (await client.sources.change(**remote.definition(description="Toys"))).description == "Toys"

        listed = await member.all("/v1/sources", limit=1)
        assert [(each["name"], each["endpoint_count"]) for each in listed] == [("bank", 1), ("shop", 1)]
        assert "Toys" in (await member.call("find_sources"))["text"]
        assert (await member.request("DELETE", "/v1/sources/shop")).status_code == 403
        assert await stranger.all("/v1/sources") == []
        assert (await stranger.request("DELETE", "/v1/sources/shop")).status_code == 404
        assert (await stranger.call("call_source", source="shop", endpoint="items"))["alternatives"] == []

        await client.sources.delete("shop")
        assert [source.name async for source in client.sources.list()] == ["bank"]
        assert (await client.sources.register(**remote.definition())).description == ""


async def test_a_mistake_in_a_definition_is_named_and_its_value_is_not(api, remote):
    for fields, told in [
        ({"pagination": {"typ": "page"}}, "pagination.typ"),
        ({"auth": {"type": "bearer", "secret": "sk-hunter2"}}, "auth.secret"),
        ({"base_url": remote.url.replace("//", "//ann:hunter2@")}, "base_url"),
        ({"response": {"rows": "a b"}}, "JMESPath"),
    ]:
        detail = (await api.post("/v1/sources", remote.definition(**fields), expect=422))["detail"]
        assert (told in detail, "hunter2" in detail) == (True, False), detail


async def test_the_command_imports_a_large_document_and_refreshes(api, remote, tmp_path):
    operation = {"get": {"summary": "Lists them. " * 200}, "delete": {}}
    (tmp_path / "api.json").write_text(
        json.dumps({"openapi": "3.0.0", "paths": {f"/t{n}": operation for n in range(500)}})
    )
    (tmp_path / "shop.yaml").write_text(yaml.safe_dump(remote.definition()) + "headers: {Zip: 02134, Land: NO}")
    async with Command(tmp_path, TREADLE_URL=api.url, TREADLE_API_KEY=api.key) as treadle:
        added = await treadle("sources", "add", "shop.yaml", "--openapi", "api.json")
        assert ("GET /t499" in added.out, "DELETE /t499" in added.out) == (True, True), added.err
        [table] = (await api.call("call_source", source="shop", endpoint="get_t_499"))["datasets"]
        assert [remote.requests[0].headers[name] for name in ("Zip", "Land")] == ["02134", "NO"]
        remote.script([{"n": 1}, {"n": 2}])
        assert (await treadle("sources", "refresh", table["id"])).out == "shop_get_t_499 now has 2 rows.\n"


async def test_probes_keep_the_status_across_a_restart_and_end_with_the_source(platform, api, register, remote):
    def becomes(status):
        async def reached():
            response = await api.request("GET", "/v1/sources/shop")
            return response.json().get("status") == status and response.json()

        return eventually(reached)

    await register(probe={"every_seconds": 1, "endpoint": "items"})
    await becomes("healthy")
    remote.answer = lambda _: web.Response(status=503, text="Closed for lunch")
    await becomes("degraded")
    platform.kill("tools")
    await platform.start("tools")
    assert (await becomes("down"))["consecutive_failures"] >= 3
    remote.answer = lambda _: []
    source = await becomes("healthy")
    assert (source["consecutive_failures"], "lunch" in source["last_error"]) == (0, True)

    await api.request("DELETE", "/v1/sources/shop")
    _, *probes, deletion = await api.all(f"/v1/threads/{source['id']}/commits")
    assert (len(probes) <= len(remote.requests), deletion["awaits"]) == (True, [])
    assert max(len(json.dumps(commit)) for commit in probes) < 1000


async def test_a_probe_that_gets_no_turn_is_no_failure(api, register, remote):
    remote.answer = lambda _: web.Response(status=429, headers={"Retry-After": "500"})
    await register(probe={"every_seconds": 1})
    id = (await api.get("/v1/sources/shop"))["id"]
    await eventually(lambda: api.events(id, "probe_postponed"))
    assert ((await api.get("/v1/sources/shop"))["status"], len(remote.requests)) == ("healthy", 1)
    await api.request("DELETE", "/v1/sources/shop")


async def test_replicas_share_one_rate_and_a_waiting_call_holds_no_slot(platform, api, register, call, remote):
    platform.kill("tools")
    replicas = await platform.start("tools", "tools", tool_slots=1)
    endpoints = {"items": {"path": "/items", "parameters": {"n": {}}}}
    remote.answer = lambda _: []
    await register(requests_per_minute=1, endpoints=endpoints)
    began, calls = time.time(), [asyncio.create_task(call(n=n)) for n in range(4)]

    # One goes at once and two wait their minutes, so the turn of the last is too far off.
    ended = asyncio.as_completed(calls)
    assert {(await next(ended))["kind"] for _ in "12"} == {"ok", "err"}
    assert (await api.call("echo", text="Still here"))["kind"] == "ok"
    assert len(remote.requests) == 1 + (time.time() - began) // 60

    await api.request("DELETE", "/v1/sources/shop")  # So that the waiting calls end when they are run again.
    for task in calls:
        task.cancel()
    for replica in replicas:
        replica.kill()
    await platform.start("tools")
