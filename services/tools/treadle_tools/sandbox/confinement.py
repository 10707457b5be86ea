"""The life of one bubblewrap process: held at its gate, run under watch, and ended with all that it started."""

import asyncio
import json
import os
import signal
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from treadle_tools.sandbox import bubblewrap, watch
from treadle_tools.sandbox.output import Output
from treadle_tools.sandbox.program import Limits, PastLimit, Program

_WATCH_SECONDS = 0.05


class CannotStart(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class Confinement:
    program: Program
    limits: Limits
    process: asyncio.subprocess.Process
    requests: asyncio.StreamReader
    replies: asyncio.StreamWriter
    proc: Path
    folders: dict[str, Path]
    """How the host reaches each writable folder, even after the program has ended."""
    output: Output = field(default_factory=Output)

    async def run(self) -> int:
        """The exit status. However this returns, nothing is left running that could change the folders."""
        self.replies.write(b"\n")
        ended = asyncio.create_task(self.process.wait())
        reading = asyncio.create_task(self._read())
        guards = [asyncio.create_task(self._watch()), asyncio.create_task(self._answer())]
        try:
            done, _ = await asyncio.wait([ended, *guards], timeout=self.limits.seconds, return_when="FIRST_COMPLETED")
        finally:
            _kill(self.process)
            for guard in guards:
                guard.cancel()
            await asyncio.gather(ended, reading, *guards, return_exceptions=True)
            while not watch.has_ended(self.proc):  # noqa: ASYNC110 (it is not our child, so it sends no signal)
                await asyncio.sleep(0.002)
        for task in done:
            task.result()
        if not done:
            raise PastLimit("time")
        self._check_leavings()
        return ended.result()

    async def _read(self) -> None:
        while chunk := await cast(asyncio.StreamReader, self.process.stdout).read(2**16):
            self.output.add(chunk)

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            self._check_leavings()
            await asyncio.to_thread(watch.check_processes, self.proc, self.limits)

    def _check_leavings(self) -> None:
        if self.output.size > self.limits.output_mb * 2**20:
            raise PastLimit("output")
        watch.check_folders(self.folders.values(), self.limits)

    async def _answer(self) -> None:
        """Ends only by failing."""
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
            while self.program.answer:
                self.replies.write(await self.program.answer(await self.requests.readuntil()) + b"\n")
                await self.replies.drain()
        self.replies.close()
        await asyncio.Future()


@asynccontextmanager
async def confined(bwrap: str, program: Program, limits: Limits, private: Sequence[Path]) -> AsyncIterator[Confinement]:
    async with AsyncExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        news, reporter = map(stack.enter_context, socket.socketpair())
        try:
            process = await asyncio.create_subprocess_exec(
                *(bwrap, "--info-fd", str(reporter.fileno())),
                *bubblewrap.arguments(program, limits, private=private, root=os.geteuid() == 0),
                stdin=theirs.fileno(),
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                pass_fds=[reporter.fileno()],
                env={},  # bubblewrap stays inside as process 1, where its environment can be read.
                start_new_session=True,
            )
        except OSError as error:
            raise CannotStart(f"{bwrap}: {error.strerror}") from error
        stack.push_async_callback(process.communicate)
        stack.callback(_kill, process)
        theirs.close()
        requests, replies = await asyncio.open_unix_connection(sock=ours)
        stack.callback(replies.close)
        if not await requests.readline():
            raise CannotStart((await process.communicate())[0].decode(errors="replace").strip())
        first = Path("/proc", str(json.loads(news.recv(4096))["child-pid"]))  # Written before the gate was reached.

        def hold(inside: str) -> Path:
            descriptor = os.open(f"{first}/root{inside}", os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            return Path(f"/proc/{os.getpid()}/fd/{descriptor}")

        proc, folders = hold("/proc"), {inside: hold(inside) for inside in bubblewrap.writable(program)}
        yield Confinement(
            program=program,
            limits=limits,
            process=process,
            requests=requests,
            replies=replies,
            proc=proc,
            folders=folders,
        )


def _kill(process: asyncio.subprocess.Process) -> None:
    """Process 1 dies with its parent, and takes its namespace with it."""
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
