import sys
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest
import yaml
from mcp import types

from tests.mcp import servers as mcp_servers
from tests.mcp.servers import Host, Shop, paged
from tests.support.platform import running_platform
from tests.support.waiting import eventually

TOKEN = "acme-t0ken-of-the-shop"
PLATFORM_TOKEN = "t0ken-of-the-platform"
ANYTHING = {"type": "object"}


async def connection(api, name, status="connected"):
    async def reached():
        found = await api.all("/v1/mcp/connections")
        return next((each for each in found if (each["name"], each["status"]) == (name, status)), None)

    return await eventually(reached, seconds=90)


async def offered(api):
    return {tool["name"]: tool for tool in await api.all("/v1/tools")}


@pytest.fixture(scope="package")
async def world(servers, shared_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    (folder / "secrets" / "acme").mkdir(parents=True)
    (folder / "secrets" / "acme" / "TOKEN").write_text(TOKEN)
    (folder / "secrets" / "SHARED").write_text(PLATFORM_TOKEN)
    shops = {"shop": Shop(), "old": Shop()}
    odd = [types.Tool(name=name, input_schema=ANYTHING) for name in ("files.read", "files_read", "x" * 90, "b_c", "no")]
    hosts = {name: Host(shop.server, token=TOKEN, old=name == "old") for name, shop in shops.items()} | {
        "a": Host(paged(odd)),
        "a_b": Host(paged([types.Tool(name="c", input_schema=ANYTHING)])),
        "late": Host(paged([types.Tool(name="hello", input_schema=ANYTHING)])),
    }
    bearer = {"Authorization": {"secret": "TOKEN", "prefix": "Bearer "}}
    config = {
        "secrets_dir": "secrets",
        "mcp": {
            "time": {"command": sys.executable, "args": ["-m", "mcp_server_time"], "idempotent": "as_annotated"},
            "typo": {"command": "no-such-program"},
        },
        "tenants": {
            "acme": {
                "mcp": {
                    "shop": {"url": hosts["shop"].url, "headers": bearer, "idempotent": ["stock"]},
                    "old": {"url": hosts["old"].url, "headers": bearer},
                    "slow": {"url": hosts["shop"].url, "headers": bearer, "idempotent": ["*"], "timeout_seconds": 2},
                    "a": {"url": hosts["a"].url, "tools": ["files*", "x*", "b_c", "absent"]},
                    "a_b": {"url": hosts["a_b"].url},
                    "late": {"url": hosts["late"].url},
                    "keyless": {"url": hosts["shop"].url},
                    "grabby": {"url": hosts["shop"].url, "headers": {"Authorization": {"secret": "SHARED"}}},
                    "fragile": {
                        "command": sys.executable,
                        "args": [mcp_servers.__file__],
                        "env": {"TOKEN": {"secret": "TOKEN"}, "LEVEL": 3},
                        "timeout_seconds": 2,
                        "start_seconds": 90,
                    },
                }
            }
        },
    }
    config["mcp"]["time"]["start_seconds"] = 90
    (folder / "treadle.yaml").write_text(yaml.safe_dump(config))
    async with AsyncExitStack() as stack:
        for name in ("shop", "old", "a", "a_b"):
            await stack.enter_async_context(hosts[name].running())
        platform = await stack.enter_async_context(
            running_platform(servers, folder, shared_model, config=folder / "treadle.yaml")
        )
        await platform.api().post("/v1/tenants", {"id": "acme"})
        acme = await platform.member("acme", "admin")
        for name in ("shop", "old", "slow", "a", "a_b", "fragile", "time"):
            await connection(platform.api(), name)
        yield SimpleNamespace(platform=platform, acme=acme, shops=shops, hosts=hosts, folder=folder, config=config)
