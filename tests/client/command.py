"""The `treadle` command as a user runs it: in a process of its own."""

import asyncio
import json
import os
import pty
import sys
from asyncio.subprocess import PIPE
from contextlib import suppress
from dataclasses import dataclass


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.out.splitlines()]


class Command:
    def __init__(self, folder, **variables):
        self._folder, self._started = folder, []
        kept = {name: v for name, v in os.environ.items() if name == "TREADLE_CACHE" or not name.startswith("TREADLE_")}
        self._environment = kept | variables

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        for process in self._started:
            if process.returncode is None:
                process.terminate()
                await process.wait()

    async def __call__(self, *arguments, typed="", **variables):
        return await finish(await self.start(*arguments, **variables), typed)

    async def at_a_terminal(self, *arguments, typed):
        """Input and standard error are a terminal, with these keys typed ahead. What it showed is `err`."""
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "r+b", buffering=0) as terminal:
            process = await self.start(*arguments, terminal=theirs)
            os.close(theirs)
            terminal.write(typed.encode())
            shown, (out, _) = await asyncio.gather(asyncio.to_thread(_read_all, terminal), process.communicate())
        assert "Traceback" not in shown, shown
        return Finished(process.returncode, out.decode(), shown)

    async def start(self, *arguments, terminal=PIPE, **variables):
        options = {"cwd": self._folder, "env": self._environment | variables, "process_group": 0}
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "treadle", *arguments, stdin=terminal, stdout=PIPE, stderr=terminal, **options
        )
        self._started.append(process)
        return process


async def finish(process, typed=""):
    out, err = await process.communicate(typed.encode())
    assert b"Traceback" not in err, err.decode()
    return Finished(process.returncode, out.decode(), err.decode())


def _read_all(terminal):
    shown = b""
    with suppress(OSError):  # How Linux says that the other end is closed.
        while chunk := terminal.read(4096):
            shown += chunk
    return shown.decode()
