"""Measures a running sandbox from outside, through its own /proc and its file systems. Everything here blocks."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from treadle_tools.sandbox.program import Limits, PastLimit

_GONE = (FileNotFoundError, ProcessLookupError)


def check_processes(proc: Path, limits: Limits) -> None:
    processes = [_threads(process) for process in proc.iterdir() if process.name.isdigit() and process.name != "1"]
    if sum(map(len, processes)) > limits.processes:
        raise PastLimit("processes")
    # Any thread tells of its whole process. The first may have ended while the others go on.
    threads = [each[-1] for each in processes if each]
    room = limits.memory_mb * 2**10 - sum(_memory_files(threads).values())
    # The first sum is quick, but counts a page once for each fork that shares it.
    if sum(map(_resident, threads)) > room and sum(map(_share, threads)) > room:
        raise PastLimit("memory")


def check_folders(folders: Iterable[Path], limits: Limits) -> None:
    """Each is a file system, whose totals include the files that are deleted but still open."""
    usages = [os.statvfs(folder) for folder in folders]
    if sum((usage.f_blocks - usage.f_bfree) * usage.f_frsize for usage in usages) > limits.disk_mb * 2**20:
        raise PastLimit("disk")
    if sum(usage.f_files - usage.f_ffree for usage in usages) > limits.files:
        raise PastLimit("files")


def has_ended(proc: Path) -> bool:
    """The kernel lets process 1 end only once it has killed and buried all the others."""
    with suppress(*_GONE):
        return b"\nState:\tZ" in (proc / "1/status").read_bytes()
    return True


def _threads(process: Path) -> list[Path]:
    with suppress(*_GONE):
        return list((process / "task").iterdir())
    return []


def _resident(thread: Path) -> int:
    return _kilobytes(thread / "status", rb"RssAnon|RssShmem|VmSwap")


def _share(thread: Path) -> int:
    try:
        return _kilobytes(thread / "smaps_rollup", rb"Pss_Anon|Pss_Shmem|SwapPss")
    except PermissionError:  # A process can forbid this.
        return _resident(thread)


def _kilobytes(report: Path, fields: bytes) -> int:
    with suppress(*_GONE):
        return sum(map(int, re.findall(rb"^(?:%b):\s+(\d+)" % fields, report.read_bytes(), re.MULTILINE)))
    return 0


def _memory_files(threads: Iterable[Path]) -> dict[int, int]:
    """The kilobytes in each file from `memfd_create`, which lies in no folder and need not be mapped."""
    sizes = {}
    for thread in threads:
        with suppress(*_GONE, PermissionError):
            for descriptor in (thread / "fd").iterdir():
                if str(descriptor.readlink()).startswith("/memfd:"):
                    status = descriptor.stat()
                    sizes[status.st_ino] = status.st_blocks // 2
    return sizes
