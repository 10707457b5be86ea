"""NATS, Postgres and Redis, each as a `Program` on a free loopback port, behind a generated password."""

from treadle_local.servers.nats import nats_server
from treadle_local.servers.postgres import postgres_server
from treadle_local.servers.redis import redis_server

__all__ = ["nats_server", "postgres_server", "redis_server"]
