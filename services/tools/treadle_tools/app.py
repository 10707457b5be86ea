"""Wires the tools service."""

from treadle_runtime.process import run
from treadle_runtime.service import Service
from treadle_tools.echo import ECHO


async def wire(service: Service) -> None:
    await service.offer(ECHO)


def main() -> None:
    run("tools", wire)
