"""The pinned builds of Postgres, pgvector and Redis."""

from pathlib import Path

from treadle_local.conda import installed

_SPECS = ("postgresql==18.6", "pgvector==0.8.1", "redis-server==8.8.0")


def server_binaries() -> Path:
    return installed("servers", _SPECS, otherwise="set TREADLE_POSTGRES_URL and TREADLE_REDIS_URL to your own servers")
