"""Runs one type of effect, for as long as its thread wants it, and sends the outcome to the thread's owner."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from nats.aio.msg import Msg
from pydantic import ValidationError

from treadle_contracts.effects import Effect, Failed, Work
from treadle_contracts.threads import Thread
from treadle_contracts.values import Tagged
from treadle_runtime.claims import run_once
from treadle_runtime.crashes import Crashes
from treadle_runtime.log import Log
from treadle_runtime.outages import OUTAGES, persist
from treadle_runtime.payloads import Payloads
from treadle_runtime.queues import Queues

W = TypeVar("W", bound=Work)


@dataclass
class Job(Generic[W]):
    effect: Effect[W]
    again: bool
    """An earlier run may have begun."""
    withdrawn: bool = False
    """Set before the job is cancelled for being unwanted. Its handler may then still return what it has used."""

    @property
    def work(self) -> W:
        return self.effect.work

    @property
    def thread(self) -> Thread:
        return self.effect.thread


Handler = Callable[[Job[W]], Coroutine[Any, Any, Tagged]]


@dataclass
class Executor(Generic[W]):
    work_type: type[W]
    handler: Handler[W]
    log: Log
    queues: Queues
    payloads: Payloads
    crashes: Crashes
    heartbeat_seconds: float

    def __post_init__(self) -> None:
        self._effect_type: type[Effect[W]] = Effect[self.work_type]  # type: ignore[name-defined]
        self._running: dict[str, tuple[Job[W], asyncio.Task[None]]] = {}

    async def handle(self, message: Msg) -> None:
        effect = await self.payloads.unpack(message.data, self._effect_type)
        while twin := self._running.get(effect.id):
            await asyncio.wait([twin[1]])  # The queue was lost and refilled while this process was at work on it.
        job = Job(effect, again=effect.reissued or message.metadata.num_delivered > 1)
        task = asyncio.create_task(self._run(job))
        self._running[effect.id] = job, task
        task.add_done_callback(lambda _: self._running.pop(effect.id))
        try:
            while not (await asyncio.wait([task], timeout=self.heartbeat_seconds))[0]:
                with suppress(*OUTAGES):
                    if not await self.log.awaits(effect.thread, effect.sequence):
                        self._withdraw(effect.id)
        finally:
            if task.cancel():
                await asyncio.wait([task])
        if not task.cancelled():
            task.result()

    async def hear_withdrawal(self, message: Msg) -> None:
        self._withdraw(message.data.decode())

    def _withdraw(self, effect_id: str) -> None:
        job, task = self._running.get(effect_id, (None, None))
        if job and task and not job.withdrawn:
            job.withdrawn = True
            task.cancel()

    async def give_up(self, message: Msg, reason: str) -> None:
        async def fail() -> Tagged:
            return Failed.dead_letter()

        with suppress(ValidationError):  # What cannot be read at all names no thread to tell.
            effect, outcome = await self.payloads.unpack(message.data, Effect[Work]), await fail()
            with suppress(ValidationError):
                if not (await self.payloads.unpack(message.data, self._effect_type)).work.idempotent():
                    outcome = await run_once(self.log, effect, fail)  # An earlier delivery may have made the call.
            await self.queues.deliver(effect, outcome)
        await self.queues.bury(message, reason)

    async def _run(self, job: Job[W]) -> None:
        effect = job.effect
        # In this order, because an outcome leaves its queue only after it has reached the log.
        if await self.queues.has_outcome(effect) or not await self.log.awaits(effect.thread, effect.sequence):
            return
        if effect.work.idempotent():
            outcome = await self._call(job)
        else:
            outcome = await run_once(self.log, effect, lambda: self._call(job))
        await persist(lambda: self.queues.deliver(effect, outcome))
        self.crashes.passing("executor.after_publish")

    async def _call(self, job: Job[W]) -> Tagged:
        self.crashes.passing("executor.before_run")
        outcome = await self.handler(job)
        self.crashes.passing("executor.after_run")
        return outcome
