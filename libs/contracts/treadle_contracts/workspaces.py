"""A tree of files as one value: a manifest of blobs, which is itself stored as a blob."""

from treadle_contracts.values import Blob, Value


class WorkspaceFile(Value):
    blob: Blob
    executable: bool = False


class Workspace(Value):
    files: dict[str, WorkspaceFile]
    """By relative path with `/`, in order, so that the same files always make the same manifest."""
