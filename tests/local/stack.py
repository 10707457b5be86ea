"""`treadle up`, run as its users run it."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx
import psutil

from tests.local.waiting import eventually
from treadle_local.ports import reserve_port


@dataclass
class Up:
    process: subprocess.Popen
    data: Path
    output: Path

    @property
    def printed(self) -> str:
        return self.output.read_text()

    def client(self) -> httpx.Client:
        """Wait until the stack is ready, and connect as its administrator."""
        eventually(lambda: "Treadle is ready" in self.printed or self.process.poll() is not None, seconds=110)
        assert self.process.poll() is None, self.printed
        key = (self.data / "admin.key").read_text()
        url = (self.data / "run" / "url").read_text()
        return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60)

    def pids(self) -> dict[str, int]:
        return {path.stem: int(path.read_text()) for path in self.data.glob("run/*.pid")}

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def failure(self) -> str:
        assert self.process.wait(110) == 1, self.printed
        assert "Traceback" not in self.printed
        return self.printed


@contextmanager
def treadle_up(data: Path, *options: str, **settings: str) -> Iterator[Up]:
    """By default the model is a loopback port where nothing listens, so that none is fetched."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TREADLE_")}
    settings = {
        "cache": os.environ.get("TREADLE_CACHE", ""),
        "model": "openai/absent",
        "model_url": f"http://127.0.0.1:{reserve_port()}/v1",
        **settings,
    }
    with NamedTemporaryFile(dir=data.parent, suffix=".out", delete=False) as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "treadle", "up", "--data", data.name, "--port", "0", *options],
            cwd=data.parent,
            env=inherited | {f"TREADLE_{name.upper()}": value for name, value in settings.items()},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield Up(process, data, Path(output.name))
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()
