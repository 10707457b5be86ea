"""Install conda-forge's builds of programs into the cache, with no conda and no root."""

import asyncio
import hashlib
import re
import sys
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from treadle_local.cache import cached
from treadle_local.errors import StackError
from treadle_local.terminal import say

if TYPE_CHECKING:
    from rattler import RepoDataRecord


def installed(name: str, specs: Sequence[str], *, without: Collection[str] = (), otherwise: str) -> Path:
    """Return the `bin` folder of an environment that holds `specs`.

    It leaves out the dependencies named in `without`, and whatever only they need.
    `otherwise` tells the user what to do if the installation fails.
    """

    def fill(prefix: Path) -> None:
        say(f"Installing {', '.join(specs)} from conda-forge into {prefix} (once)")
        try:
            # A thread of its own, because the caller's may already run an event loop.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, _install(specs, without, prefix)).result()
        except Exception as error:  # rattler's errors share no base class.
            raise StackError(
                f"Cannot install {', '.join(specs)} from conda-forge: {error}\n"
                f"Check the connection to conda.anaconda.org and start again, or {otherwise}."
            ) from error

    pins = hashlib.sha256(" ".join(specs).encode()).hexdigest()[:8]
    return cached(f"{name}-{pins}", fill) / "bin"


async def _install(specs: Sequence[str], without: Collection[str], prefix: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve  # Slow to import, and needed only once.

    with TemporaryDirectory(dir=prefix) as scratch:
        gateway = Gateway(cache_dir=Path(scratch, "index"))
        solved = await solve(["conda-forge"], specs, gateway, virtual_packages=VirtualPackage.detect())
        records = _needed(specs, [record for record in solved if record.name.normalized not in without])
        say(f"Downloading {len(records)} packages, {sum(record.size or 0 for record in records) / 1e6:.0f} MB")
        await install(records, prefix, cache_dir=Path(scratch, "packages"), show_progress=sys.stderr.isatty())


def _needed(specs: Sequence[str], records: "list[RepoDataRecord]") -> "list[RepoDataRecord]":
    unreached = {record.name.normalized: record for record in records}
    needed, wanted = [], list(specs)
    while wanted:
        if record := unreached.pop(re.split(r"[ =<>!~\[]", wanted.pop())[0], None):
            needed.append(record)
            wanted.extend(record.depends)
    return needed
