"""From the name of a model to a GGUF file on disk."""

import hashlib
import re
from functools import partial
from pathlib import Path

from treadle_local.cache import cached
from treadle_local.errors import StackError

_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)(/(?P<file>.+\.gguf))?")


def weights(source: str) -> Path:
    """A file on disk wins over a hub repository of the same name. A cached model needs no network."""
    path = Path(source).expanduser()
    if path.is_file():
        return _checked(path.resolve())
    named = _HUB_NAME.fullmatch(source)
    if not named or named["repository"].endswith(".gguf"):
        raise StackError(
            f"The model local/{source} is neither a file ({path.absolute()}) nor the name of one on the hub. "
            "Set TREADLE_MODEL to local/OWNER/REPOSITORY, local/OWNER/REPOSITORY/FILE.gguf or local/PATH."
        )
    digest = hashlib.sha256(source.encode()).hexdigest()[:8]
    folder = cached(f"models/{path.name}-{digest}", partial(_fetch, named["repository"], named["file"]))
    return min(folder.rglob("*.gguf"))  # Of a model in several parts, llama.cpp is given the first.


def _fetch(repository: str, file: str | None, folder: Path) -> None:
    from treadle_local.models.hub import fetch  # Slow to import, and needed only once.

    fetch(repository, file, folder)


def _checked(path: Path) -> Path:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise StackError(f"{path} is not a GGUF file. Set TREADLE_MODEL to local/ and the path of one.")
    return path
