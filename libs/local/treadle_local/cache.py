"""Programs and models that are fetched once and shared by every stack of this user."""

import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout

from treadle_local.errors import StackError
from treadle_local.terminal import say
from treadle_runtime.cache import cache_root


def cached(name: str, fill: Callable[[Path], None]) -> Path:
    """Return the cache's folder `name`, which `fill` fills the first time that any process asks for it.

    Conda packages have their own path written into them, so a folder cannot be built aside and renamed.
    A marker is written last instead, and a folder without one is what an interrupted attempt left.
    """
    folder = cache_root() / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(f"{folder}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Waiting for another process to finish {folder}")
            lock.acquire()
        try:
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                fill(folder)
                complete.touch()
        finally:
            lock.release()
    except OSError as error:
        raise StackError(f"Cannot write {folder}: {error}. Set TREADLE_CACHE to a folder with room.") from error
    return folder
