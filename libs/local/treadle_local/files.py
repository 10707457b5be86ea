"""Small files that other processes read: whole or absent, and private to their owner."""

import os
import secrets
from pathlib import Path
from tempfile import NamedTemporaryFile


def write_private(path: Path, text: str) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".", delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    return Path(file.name).replace(path)


def kept_secret(path: Path) -> str:
    """The secret in `path`, which is generated if there is none yet."""
    kept = path.read_text().strip() if path.exists() else ""
    return kept or write_private(path, secrets.token_hex(24)).read_text()
