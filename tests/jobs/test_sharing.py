"""Quotas, and that one tenant's backlog holds up no other."""

import asyncio

from tests.promises.scripts import label
from tests.support.waiting import eventually
from treadle_runtime.shares import TENANT, Shares


async def test_the_last_places_are_kept_and_a_freed_one_goes_to_whoever_has_the_fewest():
    shares, started, ends = Shares(8), [], asyncio.Queue()

    async def work(tenant):
        TENANT.set(tenant)
        async with shares.place():
            started.append(tenant)
            await ends.get()

    tasks = [asyncio.create_task(work(tenant)) for tenant in "a" * 20 + "bbb" + "c" + "d"]
    await eventually(lambda: started)
    assert "".join(started) == "aaaaaabc"
    for _ in range(6):
        ends.put_nowait(None)
    await eventually(lambda: len(started) > 11)
    assert "".join(started[8:]) == "dbaa"
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert await shares.room() == 6


async def test_a_full_queue_refuses_new_calls_until_there_is_room(platform, traces):
    await platform.api().post("/v1/tenants", {"id": "small"})
    api, name = await platform.member("small"), label()
    held = {"tool": "look", "arguments": {"label": name, "hold": True}}
    first = await api.post("/v1/jobs", held, key="first")
    await eventually(lambda: traces.runs(name))
    second = await api.post("/v1/jobs", held)
    brief = await api.post("/v1/jobs", {"tool": "look", "arguments": {"label": label()}, "timeout_seconds": 0.1})

    for path, body in (("/v1/jobs", held), ("/v1/tools/echo", {})):
        refused = await api.request("POST", path, json=body)
        assert (refused.status_code, refused.json()["code"], refused.headers["retry-after"]) == (429, "queue_full", "5")
    assert (await api.post("/v1/jobs", held, key="first"))["id"] == first["id"]

    async def statuses(*wanted):
        return tuple(job["status"] for job in await api.all("/v1/jobs"))[-3:] == wanted

    await eventually(lambda: statuses("queued", "queued", "running"))
    await api.post(f"/v1/jobs/{second['id']}/cancel")
    assert (await api.call("echo", text="Hi"))["kind"] == "ok"
    traces.release(name)
    await eventually(lambda: statuses("completed", "cancelled", "completed"))
    # It waited for longer than its timeout, which counts only its run.
    assert ((await api.get(f"/v1/jobs/{brief['id']}"))["result"]["kind"], len(traces.runs(name))) == ("ok", 1)


async def test_a_thousand_long_jobs_hold_up_no_other_tenant(platform, api, traces):
    """It leaves its backlog behind, and so comes last."""
    await platform.start("probe")
    name, other = label(), await platform.member()

    async def submit(count):
        for _ in range(count):
            await api.post("/v1/jobs", {"tool": "look", "arguments": {"label": name, "hold": True}})

    async def queue():
        info = await platform.jetstream.consumer_info(platform.stream("effects"), f"probe_run_tool-{api.tenant}")
        return info.num_pending + info.num_ack_pending == 1005 and info

    await asyncio.gather(*(submit(67) for _ in range(15)))
    await eventually(queue)
    await eventually(lambda: len(traces.runs(name)) == 5)

    assert (await other.call("look", label=label()))["kind"] == "ok"

    # Over two replicas the first tenant has its quota running, none has ended, and the rest were never delivered.
    waiting = await queue()
    assert (len(traces.runs(name)), traces.stopped(name), waiting.num_pending) == (5, False, 1000)
