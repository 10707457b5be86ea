import stat
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import nats
import psutil
import pytest
import redis

from tests.support.servers import embedded_servers, servers
from treadle_local.servers.nats import nats_binary


async def test_killed_servers_come_back_on_the_same_ports_with_their_data(tmp_path):
    with servers(tmp_path) as running:
        async with await nats.connect(running.nats_url) as client:
            await client.jetstream().add_stream(name="KEPT", subjects=["kept"])
            await client.jetstream().publish("kept", b"stored")
        database = await asyncpg.connect(running.postgres_url)
        await database.execute("create extension vector; create table kept as select '[3,4]'::vector as point")

        for name in ("nats", "postgres", "redis"):
            running.stop(name)
            running.start(name)

        database.terminate()
        async with await nats.connect(running.nats_url) as client:
            assert (await client.jetstream().get_last_msg("KEPT", "kept")).data == b"stored"
        database = await asyncpg.connect(running.postgres_url)
        assert await database.fetchval("select vector_norm(point) from kept") == 5
        await database.close()
        with redis.from_url(running.redis_url) as cache:
            assert cache.ping()


@pytest.fixture(scope="module")
def closed_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("closed")
    folder.chmod(0o700)
    return folder


@pytest.fixture(scope="module")
def embedded(closed_folder):
    """The servers, on a path with spaces and accents that is too long for a Unix socket."""
    with embedded_servers(closed_folder / ("l'été dernier " * 10) / "data") as running:
        yield running


def test_a_closed_parent_folder_stays_closed(embedded, closed_folder):
    assert psutil.Process(embedded.processes["postgres"].pid).uids().effective != 0
    assert stat.S_IMODE(closed_folder.stat().st_mode) == 0o700


async def test_each_server_refuses_a_wrong_password(embedded):
    def wrong(url):
        return url.replace(urlsplit(url).password, "wrong")

    with pytest.raises(asyncpg.InvalidPasswordError):
        await asyncpg.connect(wrong(embedded.postgres_url))
    with pytest.raises(redis.AuthenticationError):
        redis.from_url(wrong(embedded.redis_url), retry=None).ping()
    with pytest.raises(nats.errors.Error, match="Authorization Violation"):
        await nats.connect(wrong(embedded.nats_url), allow_reconnect=False)


def test_servers_listen_on_loopback_and_keep_passwords_private(embedded, closed_folder):
    for process in embedded.processes.values():
        running = psutil.Process(process.pid)
        listening = {found.laddr.ip for found in running.net_connections() if found.status == psutil.CONN_LISTEN}
        assert listening == {"127.0.0.1"}
        assert urlsplit(process.program.url).password not in " ".join(running.cmdline())
    secrets = [*closed_folder.glob("*/data/*/password"), *closed_folder.glob("*/data/*/*.conf")]
    assert [stat.S_IMODE(path.stat().st_mode) for path in secrets] == [0o600] * 5


@pytest.mark.parametrize(("version", "used"), [("2.9.10", False), ("2.12.0", True), ("3.0.1", True), ("", False)])
def test_the_nats_server_on_path_is_used_only_if_new_enough(tmp_path: Path, monkeypatch, version, used):
    on_path = tmp_path / "nats-server"
    on_path.write_text(f"#!/bin/sh\necho nats-server: v{version}\n")
    on_path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert (nats_binary() == on_path) is used
    assert nats_binary().is_file()
