"""Redis, which holds only what may vanish, and so saves nothing to disk."""

from functools import partial
from pathlib import Path

from treadle_local.files import kept_secret, write_private
from treadle_local.ports import LOOPBACK, Probe, reserve_port
from treadle_local.processes import Program
from treadle_local.servers.packages import server_binaries

PROBE = Probe(b"PING\r\n", b"-NOAUTH")


def redis_server(directory: Path) -> Program:
    binaries = server_binaries()
    home, port = directory / "redis", reserve_port()
    password = kept_secret(home / "password")
    config = {
        "bind": LOOPBACK,
        "port": port,
        "requirepass": password,
        "save": '""',
        "maxmemory": "256mb",
        "maxmemory-policy": "allkeys-lru",
        "locale-collate": "C",  # Redis exits if the environment names a locale that is not installed.
    }
    written = write_private(home / "redis.conf", "".join(f"{name} {value}\n" for name, value in config.items()))
    return Program(
        name="redis",
        command=[binaries / "redis-server", written, "--dir", home],
        url=f"redis://:{password}@{LOOPBACK}:{port}",
        answers=partial(PROBE.passes, port),
    )
