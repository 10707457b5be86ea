"""`treadle up` as a child process, for the length of a `with` block."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from treadle.terminal.errors import CommandError


@dataclass(frozen=True)
class Stack:
    data: Path
    url: str
    key: str = field(repr=False)

    def pid(self, name: str) -> int:
        return int((self.data / "run" / f"{name}.pid").read_text())


@contextmanager
def running_stack(
    data: Path, *, environment: Mapping[str, str] = os.environ, output: IO[bytes] | None = None
) -> Iterator[Stack]:
    """Enters once the stack is ready, and leaves once all of it has stopped. `output` defaults to this process's."""
    command = [sys.executable, "-P", "-m", "treadle", "up", "--port", "0", "--data", str(data)]
    url_file = data / "run" / "url"
    child = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
    try:
        # No deadline: a first start may download for minutes, and `up` itself gives up on what will not start.
        while not url_file.exists():
            if child.poll() is not None:
                raise CommandError(f"`treadle up` exited with status {child.returncode} before it was ready.")
            time.sleep(0.02)
        yield Stack(data, url_file.read_text().strip(), (data / "admin.key").read_text().strip())
    finally:
        try:
            child.terminate()
            child.wait()
        finally:
            child.kill()  # Only if a second Ctrl-C cut the wait short. The stack's processes die with it.
            child.wait()
