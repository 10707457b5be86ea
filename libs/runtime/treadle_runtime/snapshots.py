"""Folded states kept in Redis, so that a cold replica reads only a thread's tail. Any of them may vanish."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

logger = logging.getLogger(__name__)
T = TypeVar("T")

_KEEP_SECONDS = 7 * 24 * 3600
_PATIENCE_SECONDS = 0.5
_REST_SECONDS = 5


class Snapshots:
    def __init__(self, url: str | None, prefix: str) -> None:
        self._prefix = prefix
        self._resting_until = 0.0
        self._redis = url and Redis.from_url(
            url, socket_timeout=_PATIENCE_SECONDS, socket_connect_timeout=_PATIENCE_SECONDS, retry=Retry(NoBackoff(), 1)
        )

    async def get(self, key: str) -> bytes | str | None:
        return await self._try(lambda redis: redis.get(f"{self._prefix}:snapshot:{key}"))

    async def put(self, key: str, snapshot: bytes) -> None:
        await self._try(lambda redis: redis.set(f"{self._prefix}:snapshot:{key}", snapshot, ex=_KEEP_SECONDS))

    async def aclose(self) -> None:
        if self._redis:
            await self._redis.aclose()

    async def _try(self, call: Callable[[Redis], Awaitable[T]]) -> T | None:
        if not self._redis or time.monotonic() < self._resting_until:
            return None
        try:
            return await call(self._redis)
        except RedisError as error:
            logger.warning("Going on without Redis for %d s: %r", _REST_SECONDS, error)
            self._resting_until = time.monotonic() + _REST_SECONDS
            return None
