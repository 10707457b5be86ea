"""A tree of files as one value: a manifest of blobs, which is itself stored as a blob."""

from pydantic import Field

from treadle_contracts.values import Blob, Value


class WorkspaceFile(Value):
    blob: Blob
    executable: bool = False
    modified_ns: int = 0
    """Recorded for what a sandbox writes, since make, git and Python judge by it what has changed."""


class Workspace(Value):
    files: dict[str, WorkspaceFile]
    """By relative path with `/`, in order, so that the same files always make the same manifest."""
    links: dict[str, str] = Field(default_factory=dict)
    """Where each symbolic link points. That means something only inside a sandbox, and is never followed outside."""
    folders: tuple[str, ...] = ()
    """The empty ones."""
