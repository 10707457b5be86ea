"""Wires the dispatcher. It connects to no forge yet, and so only reports its health."""

from treadle_runtime.process import run
from treadle_runtime.service import Service


async def wire(service: Service) -> None:
    pass


def main() -> None:
    run("dispatch", wire)
