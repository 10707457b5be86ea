"""Small values that replicas change atomically in Redis, by pure functions.

While Redis is away each replica goes on with its own copy, so the same rules hold within a replica.
"""

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from cachetools import TTLCache

from treadle_contracts.values import Value

if TYPE_CHECKING:
    from redis.asyncio.client import Pipeline

    from treadle_runtime.volatile import Volatile

V = TypeVar("V", bound=Value)
R = TypeVar("R")

KEEP_SECONDS = 600


class _Change(NamedTuple):
    keys: Sequence[str]
    rule: Callable[[list[Any]], tuple[Sequence[Any], Any]]
    done: asyncio.Future[Any]


class Shared(Generic[V]):
    def __init__(self, volatile: "Volatile", name: str, empty: V) -> None:
        self._volatile = volatile
        self._name = name
        self._empty = empty
        self._seen = TTLCache[tuple[str, str], V](maxsize=10_000, ttl=KEEP_SECONDS)
        self._queued: dict[str, list[_Change]] = {}
        self._writers: dict[str, asyncio.Task[None]] = {}

    @property
    def alone(self) -> bool:
        """Changes do not reach other replicas just now."""
        return self._volatile.away

    def last_seen(self, group: str, key: str) -> V:
        return self._seen.get((group, key), self._empty)

    def change(
        self, group: str, keys: Sequence[str], rule: Callable[[list[V]], tuple[Sequence[V], R]]
    ) -> asyncio.Future[R]:
        """Replace the values of `keys` by those that `rule` makes of them. It runs again if a replica got there first.

        A group's changes are made in order, whether or not anyone waits, and those that queue up share one transaction.
        """
        done = asyncio.Future[R]()
        self._queued.setdefault(group, []).append(_Change(keys, rule, done))
        if group not in self._writers:
            self._writers[group] = asyncio.create_task(self._write(group))
        return done

    async def _write(self, group: str) -> None:
        while changes := self._queued.pop(group, None):
            try:
                results = await self._commit(group, changes)
            except Exception as error:
                for change in changes:
                    if not change.done.done():
                        change.done.set_exception(error)
            else:
                for change, result in zip(changes, results, strict=True):
                    if not change.done.done():
                        change.done.set_result(result)
        del self._writers[group]

    async def _commit(self, group: str, changes: Sequence[_Change]) -> list[Any]:
        # The braces keep a group in one slot of a cluster.
        names = {key: f"{self._volatile.prefix}:{self._name}:{{{group}}}:{key}" for c in changes for key in c.keys}

        async def transact(pipeline: "Pipeline") -> tuple[dict[str, V], list[Any]]:
            stored = zip(names, await pipeline.mget(names.values()), strict=True)
            before = {key: self._empty.model_validate_json(text) if text else self._empty for key, text in stored}
            after, results = _apply(changes, before)
            pipeline.multi()  # type: ignore[no-untyped-call]
            for key, value in after.items():
                if value != before[key]:
                    pipeline.set(names[key], value.model_dump_json(), ex=KEEP_SECONDS)
            return after, results

        agreed = await self._volatile.attempt(
            lambda redis: redis.transaction(transact, *names.values(), value_from_callable=True)
        )
        values, results = agreed or _apply(changes, {key: self.last_seen(group, key) for key in names})
        self._seen.update({(group, key): value for key, value in values.items()})
        return results


def _apply(changes: Sequence[_Change], before: dict[str, V]) -> tuple[dict[str, V], list[Any]]:
    values, results = dict(before), []
    for keys, rule, _ in changes:
        changed, result = rule([values[key] for key in keys])
        values.update(zip(keys, changed, strict=True))
        results.append(result)
    return values, results
