"""The values of named secrets. They are looked up where they are used, so a changed file counts at once."""

import asyncio
import os
from pathlib import Path


class MissingSecret(Exception):
    pass


class Secrets:
    def __init__(self, folder: Path | None) -> None:
        self._folder = folder

    async def of_platform(self, name: str) -> str:
        """The variable `name`, else the file `<secrets_dir>/<name>`."""
        if value := os.environ.get(name, "").strip() or await self._read(name):
            return value
        raise MissingSecret(f"The secret {name} is not set. Give the service that variable, or secrets_dir/{name}.")

    async def of_tenant(self, tenant: str, name: str) -> str:
        """The file `<secrets_dir>/<tenant>/<name>`, and never a variable, since those are the platform's."""
        if value := await self._read(tenant, name):
            return value
        raise MissingSecret(f"The secret {name} is not set. Put it in the file secrets_dir/{tenant}/{name}.")

    async def _read(self, *names: str) -> str:
        if not self._folder:
            return ""
        try:
            return (await asyncio.to_thread(self._folder.joinpath(*names).read_text, "utf-8-sig")).strip()
        except (OSError, UnicodeDecodeError):
            return ""
