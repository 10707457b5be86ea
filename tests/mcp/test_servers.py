"""MCP servers, as users and operators meet them."""

import asyncio
import copy
import json
import os
import signal
from contextlib import suppress

import psutil
import pytest
import yaml

from tests.mcp.conftest import TOKEN, connection, offered
from tests.mcp.servers import PICTURE
from tests.support.api import end_reason
from tests.support.waiting import eventually
from treadle.testing import Call, Reply

NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}


def gone(*pids):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                return False
    return True


async def test_a_server_that_starts_late_is_found_and_one_that_stops_stays_listed(world):
    assert "mcp_late_hello" not in await offered(world.acme)
    await connection(world.acme, "late", "down")
    async with world.hosts["late"].running():
        await connection(world.acme, "late")
        assert (await world.acme.call("mcp_late_hello"))["text"] == "hello"
    down = await world.acme.call("mcp_late_hello")
    assert (down["err_kind"], "was not run" in down["message"]) == ("unavailable", True)


async def test_a_model_uses_a_published_server(world, model):
    api = await world.platform.member()
    model.script = [Reply(calls=[Call("mcp_time_convert_time", NOON)]), Reply("Nine at night.")]
    assert end_reason(await api.turn(await api.conversation(), "Noon in Tokyo?")) == "completed"
    assert "T21:00:00+09:00" in model.requests[-1]["messages"][-1]["content"]
    assert (await offered(api))["mcp_time_convert_time"]["idempotent"]

    refused = await api.call("mcp_time_get_current_time", timezone="Mars/Olympus")
    assert (refused["kind"], "Mars/Olympus" in refused["message"]) == ("hint", True)


async def test_a_tenants_tools_and_connections_are_its_alone(world, model):
    stranger = await world.platform.member(role="admin")
    model.script = lambda _: Reply("Hello.")
    for api, has in [(world.acme, True), (stranger, False)] * 2:
        await api.turn(await api.conversation(), "Hello")
        seen = [model.requests[-1], await offered(api), await api.get("/v1/agents")]
        assert ["mcp_shop_stock" in json.dumps(each) for each in seen] == [has] * 3
    assert "mcp_shop" not in (await stranger.post("/v1/tools/mcp_shop_stock", expect=404))["detail"]
    assert await stranger.all("/v1/mcp/connections") == []
    assert {each["tenant"] for each in await world.acme.all("/v1/mcp/connections")} == {"acme"}
    await (await world.platform.member("acme")).get("/v1/mcp/connections", expect=403)


async def test_arguments_are_checked_and_only_the_operator_calls_a_tool_idempotent(world):
    ok = await world.acme.call("mcp_shop_stock", item="nails")
    assert (ok["data"], ok["text"]) == ({"north": 12}, "")
    misspelt = await world.acme.call("mcp_shop_stock", item="nails", werehouse="south")
    assert (misspelt["hint_kind"], misspelt["alternatives"][0]["label"]) == ("schema", "warehouse")
    assert "We have no glue" in (await world.acme.call("mcp_shop_stock", item="glue"))["message"]
    tools = await offered(world.acme)
    assert (tools["mcp_shop_stock"]["idempotent"], tools["mcp_old_stock"]["idempotent"]) == (True, False)


async def test_rows_pictures_and_long_texts_are_kept_whole(world):
    orders = await world.acme.call("mcp_shop_orders", count=1500)
    assert (len(orders["rows"]), orders["text"], orders["datasets"][0]["rows"]) == (20, "", 1500)

    for tool, content in [("mcp_shop_picture", PICTURE), ("mcp_shop_essay", b"nail " * 20_000)]:
        result = await world.acme.call(tool)
        [card] = result["cards"]
        assert "nail" in result["text"]
        assert len(result["text"]) < 41_000
        assert (await world.acme.request("GET", f"/v1/files/{card['data']['file_id']}/content")).content == content


async def test_a_paged_list_is_filtered_named_and_its_clashes_reported(world):
    state = await connection(world.acme, "a")
    answers = {name: (await world.acme.call(name))["text"] for name in state["tools"]}
    assert sorted(answers.values()) == ["b_c", "files.read", "files_read", "x" * 90]
    assert (answers["mcp_a_files_read"], list(state["skipped"])) == ("files_read", ["absent"])
    loser = await connection(world.acme, "a_b")
    assert (loser["tools"], "taken" in loser["skipped"]["c"]) == ([], True)


@pytest.mark.parametrize("name", ["shop", "old"])
async def test_tools_come_and_go(world, name):
    for on in (True, False):

        async def followed(on=on):
            return (f"mcp_{name}_bargain" in await offered(world.acme)) == on

        await world.acme.call(f"mcp_{name}_sale", on=on)
        await eventually(followed)
        answer = await world.acme.post(f"/v1/tools/mcp_{name}_bargain", expect=200 if on else 404)
        assert answer.get("text") == ("Half price." if on else None)


@pytest.mark.parametrize("name", ["shop", "old"])
async def test_progress_reaches_the_viewer_and_a_cancel_the_server(world, model, name):
    api, shop = world.acme, world.shops[name]
    model.script = [Reply(calls=[Call(f"mcp_{name}_wait", {})])]
    async with api.stream(conversation := await api.conversation()) as stream:
        await api.send(conversation, "Wait")
        await stream.until("progress", label="Packing", done=1, total=4)
        await api.post(f"/v1/conversations/{conversation}/cancel")
        await eventually(lambda: shop.started[-1] in shop.cancelled)


async def test_a_slow_call_meets_its_deadline_and_a_sound_session_is_kept(world):
    before, shop = await connection(world.acme, "slow"), world.shops["shop"]
    assert (await world.acme.call("mcp_slow_wait"))["err_kind"] == "timeout"
    await eventually(lambda: shop.started[-1] in shop.cancelled)
    assert (await world.acme.call("mcp_slow_stock", item="nails"))["kind"] == "ok"
    assert (await connection(world.acme, "slow"))["since"] == before["since"]


async def test_secrets_reach_the_server_and_nothing_else(world):
    assert (await world.acme.call("mcp_shop_whoami"))["text"] == "Bearer [secret]"
    assert "Choked on Bearer [secret]" in (await world.acme.call("mcp_shop_whoami", fail=True))["message"]
    environment = (await world.acme.call("mcp_fragile_about"))["data"]["environment"]
    assert (environment["TOKEN"], environment["LEVEL"]) == ("[secret]", "3")
    assert [name for name in environment if name.startswith("TREADLE")] == []
    log = world.platform.running("tools")[0].log
    await eventually(lambda: "The token is [secret]" in log.read_text())
    assert TOKEN not in log.read_text()


async def test_a_lost_session_and_a_changed_secret_cost_no_call(world):
    host, secret = world.hosts["old"], world.folder / "secrets" / "acme" / "TOKEN"
    host.forgotten |= host.sessions
    assert (await world.acme.call("mcp_old_stock", item="nails"))["kind"] == "ok"
    for host.token in ("the-next-token", TOKEN):
        secret.write_text(host.token)
        assert (await world.acme.call("mcp_old_whoami"))["text"] == "Bearer [secret]"


@pytest.mark.parametrize(
    ("name", "reason"), [("typo", "not found"), ("keyless", "401"), ("grabby", "secrets_dir/acme/SHARED")]
)
async def test_an_operator_sees_why_a_server_is_down(world, name, reason):
    assert reason in (await connection(world.platform.api(), name, "down"))["problem"]


@pytest.mark.parametrize("fault", ["leave", "freeze", "killed while idle"])
async def test_a_server_that_dies_or_hangs_is_started_again(world, tmp_path, fault):
    before = (await world.acme.call("mcp_fragile_about"))["data"]["pid"]
    if fault == "killed while idle":
        os.kill(before, signal.SIGKILL)
        await connection(world.acme, "fragile", "connecting")
    else:
        arguments = {"note": str(tmp_path / "pids")} if fault == "freeze" else {}
        assert (await world.acme.call(f"mcp_fragile_{fault}", **arguments))["err_kind"] == "outcome_unknown"
    assert (await world.acme.call("mcp_fragile_about"))["data"]["pid"] != before
    assert gone(before)


async def test_replicas_that_see_different_tools_do_not_take_turns(world, tmp_path):
    platform, config = world.platform, copy.deepcopy(world.config)
    for connections in (config["mcp"], config["tenants"]["acme"]["mcp"]):
        for name in connections.keys() & {"time", "fragile"}:
            connections[name] = {"command": "false"}
    config["tenants"]["acme"]["mcp"]["shop"]["tools"] = ["stock", "sale"]
    (other := world.folder / "other.yaml").write_text(yaml.safe_dump(config))
    [second] = await platform.start("tools", config=other)
    await eventually(lambda: "mcp shop (tenant acme) is connected" in second.log.read_text())
    second.kill()

    # A change that is announced, with the list as it was, has the first replica read it again.
    listed = len(world.shops["shop"].listed)
    await world.acme.call("mcp_shop_sale", on=False)
    await eventually(lambda: len(world.shops["shop"].listed) > listed + 1)
    tools = await offered(world.acme)
    assert {name for name in tools if name.startswith("mcp_shop")} == {"mcp_shop_stock", "mcp_shop_sale"}
    assert "mcp_time_convert_time" in tools


async def test_no_server_outlives_the_service_and_a_restart_loses_only_removed_connections(world, tmp_path):
    platform, acme, note = world.platform, world.acme, tmp_path / "pids"
    frozen = asyncio.create_task(acme.call("mcp_fragile_freeze", note=str(note)))
    pids = await eventually(lambda: note.exists() and note.read_text().split())
    platform.kill("tools")
    await eventually(lambda: gone(*map(int, pids)))

    queued = asyncio.create_task(acme.call("mcp_time_convert_time", **NOON))
    registered = await platform.last("log", "log._system.toolset.*")
    mute = {"command": "sleep", "args": [100], "start_seconds": 0.5}
    kept = {"mcp": {"time": world.config["mcp"]["time"], "mute": mute}}
    (tmp_path / "fewer.yaml").write_text(yaml.safe_dump(kept))
    [replica] = await platform.start("tools", config=tmp_path / "fewer.yaml")
    assert ((await queued)["kind"], (await frozen)["err_kind"]) == ("ok", "outcome_unknown")
    assert {name.split("_")[1] for name in await offered(acme) if name.startswith("mcp_")} == {"time"}
    assert await platform.last("log", "log._system.toolset.*") == registered

    children = [child.pid for child in psutil.Process(replica.process.pid).children(recursive=True)]
    replica.process.terminate()
    assert await replica.exited() == 0
    await eventually(lambda: gone(*children))
