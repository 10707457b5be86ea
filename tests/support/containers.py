"""The tests' servers in containers. NATS_IMAGE, POSTGRES_IMAGE and REDIS_IMAGE name other images."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from testcontainers.core.container import DockerContainer

from treadle_local.ports import LOOPBACK, reserve_port
from treadle_local.servers import nats, postgres, redis

PROBES = {"nats": nats.PROBE, "postgres": postgres.PROBE, "redis": redis.PROBE}
INNER_PORTS = {"nats": 4222, "postgres": 5432, "redis": 6379}


class ContainerServers:
    def __init__(self) -> None:
        password = secrets.token_hex(24)
        self.containers = {"nats": _nats(password), "postgres": _postgres(password), "redis": _redis(password)}
        # A port that Docker chose would change when its container starts again.
        self.ports = {name: reserve_port() for name in self.containers}
        for name, container in self.containers.items():
            container.ports[f"{INNER_PORTS[name]}/tcp"] = (LOOPBACK, self.ports[name])
        self.nats_url = f"nats://treadle:{password}@{LOOPBACK}:{self.ports['nats']}"
        self.postgres_url = f"postgresql://treadle:{password}@{LOOPBACK}:{self.ports['postgres']}/postgres"
        self.redis_url = f"redis://:{password}@{LOOPBACK}:{self.ports['redis']}"

    def stop(self, name: str) -> None:
        container = self.containers[name].get_wrapped_container()
        container.kill()
        container.wait()

    def start(self, name: str) -> None:
        self.containers[name].get_wrapped_container().start()
        self.wait_until_it_answers(name)

    def wait_until_it_answers(self, name: str) -> None:
        deadline = time.monotonic() + 60
        while not PROBES[name].passes(self.ports[name]):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{name} does not answer: {self.containers[name].get_logs()}")
            time.sleep(0.05)


@contextmanager
def container_servers() -> Iterator[ContainerServers]:
    servers = ContainerServers()
    with ExitStack() as running:
        for container in servers.containers.values():
            running.enter_context(container)
        for name in servers.containers:
            servers.wait_until_it_answers(name)
        yield servers


def _nats(password: str) -> DockerContainer:
    config = f"""
        authorization {{ user: treadle, password: "{password}" }}
        jetstream {{ store_dir: /data, sync_interval: always }}
    """
    container = DockerContainer(os.environ.get("NATS_IMAGE", "nats:2.15"), command="--config /treadle.conf")
    return container.with_copy_into_container(config.encode(), "/treadle.conf")


def _postgres(password: str) -> DockerContainer:
    image = os.environ.get("POSTGRES_IMAGE", "pgvector/pgvector:0.8.1-pg18")
    environment = {"POSTGRES_USER": "treadle", "POSTGRES_PASSWORD": password, "POSTGRES_DB": "postgres"}
    return DockerContainer(image, command="postgres -c max_connections=200", env=environment)


def _redis(password: str) -> DockerContainer:
    container = DockerContainer(os.environ.get("REDIS_IMAGE", "redis:8.8"), command="redis-server /treadle.conf")
    return container.with_copy_into_container(f'requirepass {password}\nsave ""\n'.encode(), "/treadle.conf")
