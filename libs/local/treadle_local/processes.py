"""Child processes that can be started again, and that never outlive the process that started them."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from treadle_local.errors import StackError
from treadle_local.files import write_private

POLL_SECONDS = 0.05
_LOG_BYTES = 20 * 2**20


@dataclass(frozen=True, kw_only=True)
class Program:
    """How to run one process. `url` is where its clients find it, with any password."""

    name: str
    command: Sequence[str | Path]
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    url: str = field(default="", repr=False)
    answers: Callable[[], bool] = lambda: True
    prepare: Callable[[], None] = lambda: None
    start_seconds: float = 90
    stop_signal: signal.Signals = signal.SIGTERM
    stop_seconds: float = 15


@contextmanager
def tethered_group() -> Iterator[int]:
    """A process group that is killed when this block ends, or this process does, even by SIGKILL.

    Its leader is a shell that waits for the end of a pipe which only we hold. Being a group of its own also keeps
    the terminal's Ctrl-C from its members, so that they can be stopped in order.
    """
    script = "trap '' HUP INT TERM; read _; kill -s KILL 0"
    with subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0) as leader:
        yield leader.pid


class Process:
    """A program, with its output in `logs/<name>.log` and its process id in `run/<name>.pid`."""

    def __init__(self, program: Program, directory: Path, group: int) -> None:
        self.program = program
        self.name = program.name
        self.log = directory / "logs" / f"{program.name}.log"
        self._pid_file = directory / "run" / f"{program.name}.pid"
        self._group = group
        self._child: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    @property
    def pid(self) -> int | None:
        """The process id, while it runs."""
        return self._child.pid if self._child and self._child.poll() is None else None

    def start(self) -> None:
        self.program.prepare()
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.log.exists() and self.log.stat().st_size > _LOG_BYTES:
            self.log.replace(f"{self.log}.1")
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                self.program.command,
                env={**os.environ, **self.program.environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=self._group,
            )
        write_private(self._pid_file, f"{self._child.pid}\n")

    def wait_until_it_answers(self) -> None:
        seconds = self.program.start_seconds
        deadline = time.monotonic() + seconds
        while not self.program.answers():
            if self.pid is None:
                raise StackError(f"{self.name} {self.ending()} as it started. {self.last_words()}")
            if time.monotonic() > deadline:
                raise StackError(f"{self.name} did not answer within {seconds:g} s. {self.last_words()}")
            time.sleep(POLL_SECONDS)

    def ask_to_stop(self) -> None:
        if self._child:
            self._child.send_signal(self.program.stop_signal)

    def kill(self, *, after: float = 0) -> None:
        """Kill the process, unless it ends by itself within `after` seconds."""
        if self._child:
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(after)
            self._child.kill()
            self._child.wait()
        self._pid_file.unlink(missing_ok=True)

    def ending(self) -> str:
        code = self._child.returncode if self._child else 0
        return f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"

    def last_words(self, lines: int = 15) -> str:
        """The end of what the latest run wrote."""
        with self.log.open("rb") as log:
            log.seek(max(self._log_start, self.log.stat().st_size - 8192))
            tail = log.read().decode(errors="replace").splitlines()[-lines:]
        return "\n    ".join([f"The end of {self.log}:", *tail]) if tail else f"It wrote nothing to {self.log}."


def stop_together(processes: Iterable[Process]) -> None:
    stopping = list(processes)
    began = time.monotonic()
    for process in stopping:
        process.ask_to_stop()
    for process in stopping:
        process.kill(after=began + process.program.stop_seconds - time.monotonic())
