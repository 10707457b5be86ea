"""The five streams of an installation."""

from typing import Any

from nats.aio.client import Client
from nats.js.api import DiscardPolicy, RePublish, RetentionPolicy, StorageType, StreamConfig

from treadle_contracts.subjects import Subjects
from treadle_runtime.streams import Stream

LIVE_SECONDS = 300
LIVE_BYTES = 256 * 2**20
DEAD_SECONDS = 14 * 24 * 3600
DEAD_BYTES = 256 * 2**20
MAX_CONSUMERS = 100_000
"""Each tenant at work has a few, and the server's own limit is 1,000."""


class Topology:
    def __init__(self, connection: Client, subjects: Subjects, replicas: int) -> None:
        def stream(name: str, token: str, *, feeds: bool = False, notices: bool = False, **options: Any) -> Stream:
            subject = f"{subjects.prefix}.{token}.>"
            if feeds:
                options["republish"] = RePublish(src=subject, dest=subjects.feed(subject))
            elif notices:
                options["republish"] = RePublish(src=subject, dest=subjects.notice(subject), headers_only=True)
            config = StreamConfig(
                name=subjects.stream(name),
                subjects=[subject],
                num_replicas=replicas,
                allow_direct=True,
                **options,
            )
            return Stream(connection, config)

        self.log = stream("log", "log", feeds=True, discard=DiscardPolicy.NEW)
        self.commands = stream("commands", "command", retention=RetentionPolicy.WORK_QUEUE, discard=DiscardPolicy.NEW)
        self.effects = stream(
            "effects",
            "effect",
            notices=True,
            max_consumers=MAX_CONSUMERS,
            retention=RetentionPolicy.WORK_QUEUE,
            storage=StorageType.MEMORY,
            max_msgs_per_subject=1,
            discard=DiscardPolicy.NEW,
            discard_new_per_subject=True,
        )
        self.live = stream(
            "live", "live", feeds=True, storage=StorageType.MEMORY, max_age=LIVE_SECONDS, max_bytes=LIVE_BYTES
        )
        self.dead = stream("dead", "dead", max_age=DEAD_SECONDS, max_bytes=DEAD_BYTES)

    async def ensure(self) -> None:
        for stream in (self.log, self.commands, self.effects, self.live, self.dead):
            await stream.ensure()
