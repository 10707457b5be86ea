"""The caller's tables, each fetched from the service when the code first uses it."""

import builtins
import json
import os
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from .frames import read_frame


class UnknownTable(KeyError):
    pass


class Tables(Mapping[str, pd.DataFrame]):
    """Lists the conversation's, and also finds those of the catalog."""

    def __init__(self, attached: Sequence[str]) -> None:
        self.attached = attached
        self.loaded: dict[str, pd.DataFrame] = {}
        self._service = socket.socket(fileno=os.dup(0))
        self._service.setblocking(True)
        self._replies = self._service.makefile("rb")
        self._asking = threading.Lock()
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # `input()` must fail, and not wait for the service.

    def __getitem__(self, name: str) -> pd.DataFrame:
        with self._asking:
            if name not in self.loaded:
                self._service.sendall(json.dumps(str(name)[:200]).encode() + b"\n")
                if not (path := json.loads(self._replies.readline())):
                    raise UnknownTable(name)
                self.loaded[name] = read_frame(Path(path))
            return self.loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.attached)

    def __len__(self) -> int:
        return len(self.attached)

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self)}>"


class Builtins(dict[str, Any]):
    """Python looks here last, so a table's name works anywhere unless the code has given it another meaning.

    Not so a name in the catalog, or a variable that the code forgot to set could silently be some old table.
    """

    def __init__(self, tables: Tables) -> None:
        super().__init__(vars(builtins))
        self._tables = tables

    def __missing__(self, name: str) -> pd.DataFrame:
        if name not in self._tables.attached:
            raise KeyError(name)
        return self._tables[name]
