"""A workspace as real files, and back. Everything here blocks, follows no link, and needs the folder to keep still."""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from treadle_contracts.values import Blob, storable
from treadle_contracts.workspaces import Workspace, WorkspaceFile
from treadle_tools.sandbox.program import PastLimit

MAX_PATH_BYTES = 2048
MAX_DEPTH = 100

Stamp = tuple[int, ...]


@dataclass(frozen=True)
class Stock:
    workspace: Workspace
    left_out: list[str] = field(default_factory=list)
    """Pipes, sockets, names that are not UTF-8, and paths that are too long or too deep."""


def make_folders(root: Path, workspace: Workspace) -> None:
    """Since every folder is made before any link, nothing can be written through one."""
    parents = (PurePosixPath(name).parent for name in (*workspace.files, *workspace.links))
    for folder in {*parents, *map(PurePosixPath, workspace.folders)}:
        if folder.is_absolute() or ".." in folder.parts:
            raise ValueError(f"The workspace names {folder}, which lies outside it")
        (root / folder).mkdir(parents=True, exist_ok=True)


def finish(root: Path, workspace: Workspace, owner: int | None) -> dict[str, Stamp]:
    """Once the files have their content. The stamps let `take_stock` pass over those that do not change."""
    for name, file in workspace.files.items():
        (root / name).chmod(0o755 if file.executable else 0o644)
        os.utime(root / name, ns=(file.modified_ns, file.modified_ns))
    for name, target in workspace.links.items():
        (root / name).symlink_to(target)
    if owner is not None:
        os.chown(root, owner, owner)
        for name, _ in _walk(root):
            os.lchown(root / name, owner, owner)
    return {name: _stamp((root / name).lstat()) for name in workspace.files}


def take_stock(root: Path, before: Workspace, stamps: Mapping[str, Stamp], *, max_bytes: int) -> Stock:
    files, links, folders, left_out = dict[str, WorkspaceFile](), dict[str, str](), list[str](), list[str]()
    for name, status in sorted(_walk(root)):
        path = root / name
        target = os.readlink(path) if stat.S_ISLNK(status.st_mode) else ""  # noqa: PTH115 (a Path would respell it)
        if not _nameable(name) or storable(target) != target:
            left_out.append(storable(name))
        elif target:
            links[name] = target
        elif stat.S_ISDIR(status.st_mode):
            folders.append(name)
        elif not stat.S_ISREG(status.st_mode):
            left_out.append(name)
        elif (max_bytes := max_bytes - status.st_size) < 0:  # Holes and hard links took no room until now.
            raise PastLimit("disk")
        else:
            files[name] = before.files[name] if stamps.get(name) == _stamp(status) else _measured(path, status)
    filled = {name.rpartition("/")[0] for name in (*files, *links, *folders)}
    empty = tuple(name for name in folders if name not in filled)
    return Stock(Workspace(files=files, links=links, folders=empty), left_out)


def _walk(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    unread = [""]
    while unread:
        folder = unread.pop()
        (root / folder).chmod(0o755)  # The program may have locked it.
        for path in (root / folder).iterdir():
            name, status = folder + path.name, path.lstat()
            yield name, status
            if stat.S_ISDIR(status.st_mode) and _nameable(name):
                unread.append(f"{name}/")


def _nameable(name: str) -> bool:
    return storable(name) == name and len(name.encode()) <= MAX_PATH_BYTES and name.count("/") < MAX_DEPTH


def _measured(path: Path, status: os.stat_result) -> WorkspaceFile:
    if not status.st_mode & stat.S_IRUSR:
        path.chmod(status.st_mode | stat.S_IRUSR)
    with path.open("rb") as file:
        blob = Blob(sha256=hashlib.file_digest(file, "sha256").hexdigest(), size=status.st_size)
    return WorkspaceFile(blob=blob, executable=bool(status.st_mode & stat.S_IXUSR), modified_ns=status.st_mtime_ns)


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
