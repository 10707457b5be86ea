"""Real NATS, Postgres and Redis for the tests: the embedded ones, or containers if TREADLE_TEST_STACK=containers."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Literal, Protocol

import psutil

from treadle_local.processes import Process, stop_together, tethered_group
from treadle_local.servers import nats_server, postgres_server, redis_server

ServerName = Literal["nats", "postgres", "redis"]


class Servers(Protocol):
    nats_url: str
    postgres_url: str
    redis_url: str

    def stop(self, name: ServerName) -> None:
        """Kill the server with SIGKILL."""

    def start(self, name: ServerName) -> None:
        """Start it again, on the same port and data, and return once it answers."""


def servers(directory: Path) -> AbstractContextManager[Servers]:
    match os.environ.get("TREADLE_TEST_STACK") or "embedded":
        case "embedded":
            return embedded_servers(directory)
        case "containers":
            from tests.support.containers import container_servers

            return container_servers()
        case other:
            raise ValueError(f"TREADLE_TEST_STACK is {other!r}; set it to embedded or containers")


class EmbeddedServers:
    def __init__(self, processes: dict[str, Process]) -> None:
        self.processes = processes
        self.nats_url = processes["nats"].program.url
        self.postgres_url = processes["postgres"].program.url
        self.redis_url = processes["redis"].program.url

    def stop(self, name: ServerName) -> None:
        process = self.processes[name]
        backends = psutil.Process(process.pid).children() if process.pid else []
        process.kill()
        for backend in backends:
            with suppress(psutil.NoSuchProcess):
                backend.kill()

    def start(self, name: ServerName) -> None:
        process = self.processes[name]
        if process.pid is None:
            process.start()
        process.wait_until_it_answers()


@contextmanager
def embedded_servers(directory: Path) -> Iterator[EmbeddedServers]:
    directory = directory.resolve()
    programs = [nats_server(directory), redis_server(directory), postgres_server(directory)]
    with tethered_group() as group:
        processes = {program.name: Process(program, directory, group) for program in programs}
        try:
            for process in processes.values():
                process.start()
            for process in processes.values():
                process.wait_until_it_answers()
            yield EmbeddedServers(processes)
        finally:
            stop_together(processes.values())
