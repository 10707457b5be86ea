"""A job from its submission to its erasure."""

import pytest

from tests.client.command import Command
from tests.promises.scripts import label
from tests.support.waiting import eventually
from treadle import TreadleError
from treadle.testing import Call, Reply
from treadle_contracts.progress import Progress


async def reaches(client, job, status):
    async def look():
        return (latest := await client.jobs.get(job.id)).status == status and latest

    return await eventually(look)


async def test_a_job_shows_its_progress_and_then_its_result(client, api, traces):
    name = label()
    job = await client.jobs.submit("look", {"label": name, "hold": True, "steps": 20_000})
    running = await anext(
        each async for each in client.jobs.watch(job.id) if each.progress and each.progress.done == 10_000
    )
    assert (running.status, running.progress) == ("running", Progress(label="Counting", done=10_000, total=20_000))
    assert [each async for each in client.jobs.list(unfinished=True)] == [running]

    async with api.stream(job.conversation_id) as late:
        frame = await late.until("progress")
        traces.release(name)
        await late.until("tool_result")
    assert (frame["scope"], frame["data"]["done"], frame["data"]["call_id"]) == ("tool:look", 10_000, job.call_id)
    assert [each["type"] for each in late.frames] == ["tool_call", "progress", "tool_result"]

    done = await client.jobs.wait(job.id)
    assert (done.status, done.progress, done.result.data["label"]) == ("completed", None, name)
    assert [each async for each in client.jobs.list(unfinished=True)] == []


async def test_a_delegates_progress_reaches_the_viewers_of_its_turn(api, model, traces):
    name, conversation = label(), await api.conversation()
    look = Call("look", {"label": name, "hold": True, "steps": 2})
    model.script = [
        Reply(calls=[Call("delegate", {"task": "Look"})]),
        Reply(calls=[look]),
        Reply("Seen."),
        Reply("So."),
    ]
    async with api.stream(conversation) as stream:
        turn = await api.send(conversation, "Go")
        frame = await stream.until("progress", done=1)
        async with api.stream(conversation) as late:
            assert await late.until("progress") == frame
        traces.release(name)
        await stream.until("done")
    assert (frame["scope"].partition(":")[0], frame["data"]["turn_id"], frame["data"]["name"]) == (
        "delegate",
        turn,
        "look",
    )


async def test_a_running_job_is_cancelled_once(client, traces):
    job = await client.jobs.submit("charge", {"label": (name := label()), "hold": True})
    await eventually(lambda: traces.runs(name))
    await client.jobs.cancel(job.id)
    await eventually(lambda: traces.stopped(name))
    done = await client.jobs.get(job.id)
    assert (done.status, "may have happened" in done.result.message) == ("cancelled", True)
    with pytest.raises(TreadleError, match="finished already"):
        await client.jobs.cancel(job.id)


async def test_a_call_that_awaits_approval_names_its_job(client, api):
    conversation = await api.conversation(approvals={"echo": "ask"})
    pending = await api.post(
        "/v1/tools/echo", {"arguments": {"text": "Hi"}, "conversation_id": conversation}, expect=202
    )
    assert (await client.jobs.get(pending["job_id"])).status == "awaiting_approval"
    await api.post(f"/v1/conversations/{conversation}/approvals/{pending['call_id']}", {"approved": True})
    assert (await client.jobs.wait(pending["job_id"])).result.rows == ({"text": "Hi"},)


async def test_a_job_may_shorten_its_time_and_not_lengthen_it(client):
    shortened = await client.jobs.submit("charge", {"label": label(), "hold": True}, timeout_seconds=0.1)
    lengthened = await client.jobs.submit("reach", {"label": label(), "hold": True}, timeout_seconds=1e6)
    assert [((await client.jobs.wait(job.id)).result.model_dump()) for job in (shortened, lengthened)] == [
        {"kind": "err", "err_kind": "timeout", "message": message}
        for message in (
            "charge was stopped at its limit of 0.1 seconds. It may have happened, or may still happen.",
            "reach was stopped at its limit of 0.2 seconds.",
        )
    ]


async def test_bad_requests_are_refused(api):
    assert "echo" in (await api.post("/v1/jobs", {"tool": "ecko"}, expect=404))["detail"]
    await api.post("/v1/jobs", {"tool": "echo", "timeout_seconds": 0}, expect=422)
    conversation = await api.conversation()
    for id in ("job_", "job_*", "job_" + "0" * 48, f"job_{conversation.partition('_')[2]}{'0' * 24}"):
        await api.get(f"/v1/jobs/{id}", expect=404)


async def test_direct_calls_are_listed_in_pages_and_record_only_their_own_tool(api):
    results = [await api.call("echo", text="Hi"), await api.call("echo"), await api.call("query", sql="SELECT 1")]
    jobs = await api.all("/v1/jobs", limit=2)
    assert [result["kind"] for result in results] == ["ok", "hint", "ok"]
    assert [(job["tool"], job["status"]) for job in jobs] == [
        ("query", "completed"),
        ("echo", "failed"),
        ("echo", "completed"),
    ]
    [changed] = await api.events(jobs[0]["conversation_id"], "config_changed")
    assert ([tool["name"] for tool in changed["config"]["tools"]], changed["config"]["instructions"]) == (["query"], "")


async def test_a_job_is_found_and_cancelled_while_the_turn_engine_is_down(platform, client):
    platform.kill("turns")
    job = await client.jobs.submit("look", {"label": label(), "hold": True})
    assert await client.jobs.get(job.id) == job
    await client.jobs.cancel(job.id)
    await platform.start("turns")
    await reaches(client, job, "cancelled")


async def test_only_a_finished_jobs_own_conversation_is_erased_and_its_spend_stays(
    platform, client, api, model, traces
):
    model.script, name = [Reply("Hello.")], label()
    chatted = await client.jobs.submit("echo", {"text": "Hi"})
    await api.turn(chatted.conversation_id, "Hi")
    guest = await client.jobs.submit("echo", {"text": "Hi"}, conversation_id=await api.conversation())
    running = await client.jobs.submit("look", {"label": name, "hold": True})
    claim = {"claim": "One is one.", "queries": ["SELECT 1"]}
    model.script = [Reply('{"findings": [], "summary": "So it is.", "verdict": "supported"}')]
    old = await client.jobs.wait((await client.jobs.submit("peer_review", claim)).id)
    [spent] = (await api.get("/v1/usage"))["items"]
    assert (old.status, spent["calls"]) == ("completed", 2)

    async def erased():
        return old.id not in [job.id async for job in client.jobs.list()]

    reissues = await platform.nats.subscribe(f"{platform.prefix}.effect.*.run_tool.{api.tenant}.>")
    [hasty] = await platform.start("turns", job_retention_seconds=0.01, sweep_seconds=0.3)
    await eventually(erased)
    assert [job.id async for job in client.jobs.list()] == [running.id, guest.id, chatted.id]

    async def purged():
        return (await api.request("GET", f"/v1/threads/{old.conversation_id}/events")).status_code == 404

    await eventually(purged)
    assert (await api.get("/v1/usage"))["items"] == [spent]
    assert reissues.delivered == 0  # Those sweeps passed over the running job, whose call is still in the queue.
    await reissues.unsubscribe()
    hasty.process.terminate()
    await hasty.exited()
    traces.release(name)
    await reaches(client, running, "completed")


async def test_the_command_submits_and_waits(api, tmp_path):
    async with Command(tmp_path, TREADLE_URL=api.url, TREADLE_API_KEY=api.key) as treadle:
        done = await treadle("jobs", "submit", "echo", '{"text": "Hello"}', "--wait")
    assert (done.status, "completed" in done.out, "Hello" in done.out) == (0, True, True)
