"""The tool registry: one `toolset` thread for each service that offers tools."""

import asyncio
import time
from datetime import UTC, datetime

from treadle_contracts.identity import SYSTEM_TENANT
from treadle_contracts.subjects import Subjects
from treadle_contracts.threads import Commit, Input, Recorded, Thread
from treadle_contracts.tools import ToolSpec, ToolsRegistered
from treadle_contracts.values import Opaque
from treadle_runtime.log import Entry, Log
from treadle_runtime.streams import Conflict

_Registration = Commit[Opaque, ToolsRegistered]
_FRESH_SECONDS = 5
"""Only matters if word of a registration is lost."""


class Registry:
    def __init__(self, log: Log, subjects: Subjects) -> None:
        self._log = log
        self._subject = subjects.logs("toolset", SYSTEM_TENANT)
        self._latest: dict[Thread, Entry[_Registration]] = {}
        self._position = 0
        self._fresh_until = 0.0
        self._reading = asyncio.Lock()
        self.changes = subjects.feed(self._subject)

    async def hear_change(self, _: object) -> None:
        async with self._reading:
            self._fresh_until = 0

    async def tools(self) -> tuple[ToolSpec, ...]:
        """In order of name, so that a prompt's prefix does not depend on which service started first."""
        async with self._reading:
            if time.monotonic() > self._fresh_until:
                await self._read()
        specs = (spec for _, commit in self._latest.values() for spec in commit.events[-1].data.tools)
        return tuple(sorted(specs, key=lambda spec: spec.name))

    async def register(self, service: str, tools: tuple[ToolSpec, ...]) -> None:
        thread, event = Thread.derive(SYSTEM_TENANT, "toolset", service), ToolsRegistered(tools=tools)
        await self._read()
        position, last = self._latest.get(thread, (0, None))
        if last and last.events[-1].data.tools == tools:
            return
        at, sequence = datetime.now(UTC), last.sequence + 1 if last else 1
        received = Input[Opaque](id=f"{service}-{sequence}", thread=thread, at=at, body=Opaque(type="register_tools"))
        commit = _Registration(input=received, events=(Recorded(sequence=sequence, at=at, data=event),))
        try:
            await self._log.append(commit, after=position)
        except Conflict:
            await self.register(service, tools)
        self._fresh_until = 0

    async def _read(self) -> None:
        async for page in self._log.pages(self._subject, _Registration, after=self._position):
            for entry in page:
                if entry.position > self._position:
                    self._latest[entry.commit.input.thread], self._position = entry, entry.position
        self._fresh_until = time.monotonic() + _FRESH_SECONDS
