import asyncio
from contextlib import suppress

from treadle_runtime.consumer import Lane


async def test_a_drain_ends_work_that_swallows_a_cancellation(service):
    began, effects = asyncio.Event(), service.streams.effects

    async def handle(_):
        began.set()
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    subject = service.subjects.effects("turns", "deaf")
    consumer = service.consume(Lane(name="deaf", stream=effects, subject=subject, slots=1, handle=handle, give_up=None))
    await consumer.ensure()
    await effects.publish(subject.replace(">", "one"), b"")
    fetching = asyncio.create_task(consumer.fetch())
    await began.wait()
    fetching.cancel()

    await asyncio.wait_for(consumer.drain(0), 30)
    assert await effects.count_subjects(subject) == 1
