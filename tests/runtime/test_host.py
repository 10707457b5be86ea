"""The host and the log, with a kind of thread that only counts."""

import asyncio
from datetime import UTC, datetime
from typing import Literal

import pytest

from treadle_contracts.effects import Effect, Timer
from treadle_contracts.kinds import Kind
from treadle_contracts.threads import Input, Thread
from treadle_contracts.values import Tagged
from treadle_runtime.host import Host
from treadle_runtime.streams import Conflict

NOW = datetime.now(UTC)
THREAD = Thread.derive("acme", "conversation", "1")


class Add(Tagged):
    type: Literal["add"] = "add"
    amount: int


def decide(total, received):
    return [received.body] if total + received.body.amount >= 0 else []


COUNTER = Kind(
    name="conversation",
    initial=0,
    inputs=Add,
    events=Add,
    decide=decide,
    evolve=lambda total, event: total + event.data.amount,
)


def add(id, amount=1, thread=THREAD):
    return Input[Add](id=str(id), thread=thread, at=NOW, body=Add(amount=amount))


async def sequences(service, after=0):
    return [entry.commit.sequence async for entry in service.log.read(THREAD, COUNTER.commit_type, after=after)]


async def test_the_guard_refuses_a_writer_that_is_behind(service):
    position, commit = await Host(service, COUNTER).take(add(1))
    with pytest.raises(Conflict):
        await service.log.append(commit, after=position - 1)


async def test_rival_hosts_take_each_input_once_and_leave_no_gap(service):
    hosts = [Host(service, COUNTER) for _ in range(3)]
    taken = await asyncio.gather(*(host.take(add(n)) for n in range(30) for host in hosts))
    assert await sequences(service) == list(range(1, 31))
    assert [entry.commit.input.id for entry in taken] == [str(n) for n in range(30) for _ in hosts]


async def test_a_stale_host_asks_the_leader_before_it_ignores_an_input(service):
    stale, other = Host(service, COUNTER), Host(service, COUNTER)
    await stale.take(add("a", 1))
    await other.take(add("b", 10))
    assert await stale.take(add("c", -5))
    assert await stale.take(add("d", -7)) is None


async def test_a_snapshot_of_a_log_that_is_gone_is_not_believed(service):
    for n in range(60):
        await Host(service, COUNTER).take(add(n))
    await service.streams.log.purge(service.subjects.log(THREAD))
    assert (await Host(service, COUNTER).take(add("new"))).commit.sequence == 1


async def test_seeking_lands_shortly_before_any_event(service):
    host = Host(service, COUNTER)
    for n in range(700):
        await host.take(add(n))
        if n % 7 == 0:
            await host.take(add(n, thread=Thread.derive("acme", "conversation", "other")))
    for wanted in (0, 1, 100, 101, 350, 700):
        found = await sequences(service, await service.log.seek(THREAD, wanted))
        assert wanted - 100 <= found[0] <= max(wanted, 1)
        assert found == list(range(found[0], 701))


async def test_an_effect_is_queued_once(service):
    for _ in range(3):
        await service.queues.issue(Effect(thread=THREAD, sequence=1, work=Timer(due_at=NOW)))
    assert await service.streams.effects.end() == 1
