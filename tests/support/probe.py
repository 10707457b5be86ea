"""A service whose tools leave a trace of each run in a folder, and finish when a test lets them."""

import os
import signal
from pathlib import Path

from pydantic import BaseModel

from tests.support.waiting import eventually
from treadle_contracts.tools import Hint, Ok
from treadle_runtime.process import run
from treadle_runtime.tools import Tool


class Job(BaseModel):
    label: str
    hold: bool = False
    size: int = 0
    fatal: bool = False


class Answer(BaseModel):
    output: dict[str, int]


async def is_even(answer, _context):
    total = answer.output["total"]
    return Hint(hint_kind="schema", message=f"{total} is odd.") if total % 2 else Ok()


class Traces:
    def __init__(self, folder):
        self.folder = Path(folder) / "probe"
        self.folder.mkdir(parents=True, exist_ok=True)

    def runs(self, label):
        """The idempotency key of each run."""
        path = self.folder / f"{label}.runs"
        return path.read_text().split() if path.exists() else []

    def release(self, label):
        (self.folder / f"{label}.released").touch()

    def stopped(self, label):
        return (self.folder / f"{label}.stopped").exists()

    async def run(self, job, context):
        with (self.folder / f"{job.label}.runs").open("a") as runs:
            print(context.key, file=runs)
        if job.fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        try:
            if job.hold:
                await eventually((self.folder / f"{job.label}.released").exists, seconds=100)
        finally:
            (self.folder / f"{job.label}.stopped").touch()
        return Ok(data={"label": job.label, "filler": "x" * job.size})


async def wire(service):
    traces = Traces(service.settings.work_dir)
    await service.offer(
        Tool(name="look", description="Safe to repeat.", arguments=Job, run=traces.run, idempotent=True),
        Tool(name="charge", description="Must not be repeated.", arguments=Job, run=traces.run, idempotent=False),
        Tool(name="is_even", description="Checks an answer.", arguments=Answer, run=is_even, idempotent=True),
    )


def main():
    run("probe", wire)
