"""The five streams of an installation."""

from typing import Any

from nats.aio.client import Client
from nats.js.api import DiscardPolicy, RePublish, RetentionPolicy, StorageType, StreamConfig

from treadle_contracts.subjects import Subjects
from treadle_runtime.streams import Stream

LIVE_SECONDS = 300
LIVE_BYTES = 256 * 2**20


class Topology:
    def __init__(self, connection: Client, subjects: Subjects, replicas: int) -> None:
        def stream(name: str, token: str, *, feeds: bool = False, **options: Any) -> Stream:
            subject = f"{subjects.prefix}.{token}.>"
            republish = RePublish(src=subject, dest=subjects.feed(subject)) if feeds else None
            config = StreamConfig(
                name=subjects.stream(name),
                subjects=[subject],
                num_replicas=replicas,
                allow_direct=True,
                republish=republish,
                **options,
            )
            return Stream(connection, config)

        self.log = stream("log", "log", feeds=True, discard=DiscardPolicy.NEW)
        self.commands = stream("commands", "command", retention=RetentionPolicy.WORK_QUEUE, discard=DiscardPolicy.NEW)
        self.effects = stream(
            "effects",
            "effect",
            retention=RetentionPolicy.WORK_QUEUE,
            storage=StorageType.MEMORY,
            max_msgs_per_subject=1,
            discard=DiscardPolicy.NEW,
            discard_new_per_subject=True,
        )
        self.live = stream(
            "live", "live", feeds=True, storage=StorageType.MEMORY, max_age=LIVE_SECONDS, max_bytes=LIVE_BYTES
        )
        self.dead = stream("dead", "dead")

    async def ensure(self) -> None:
        for stream in (self.log, self.commands, self.effects, self.live, self.dead):
            await stream.ensure()
