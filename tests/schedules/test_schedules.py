"""Schedules through the API, on two replicas of the turn engine."""

import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.api import end_reason
from tests.support.platform import running_platform
from tests.support.waiting import eventually
from treadle.testing import Reply, ScriptedModel
from treadle_contracts.kinds import Folded
from treadle_turns.schedules.rules import SCHEDULE

EVERY_SECOND, YEARLY = "* * * * * *", f"0 0 1 {(datetime.now(UTC).month + 5) % 12 + 1} *"


@pytest.fixture(scope="module")
async def platform(servers, tmp_path_factory):
    folder, services = tmp_path_factory.mktemp("schedules"), ("gateway", "turns", "turns")
    with ScriptedModel() as model:
        model.script = lambda _: Reply("Done.")
        async with running_platform(servers, folder, model, services, sweep_seconds=0.5, max_schedules=3) as running:
            yield running


async def create(api, cron, **fields):
    schedule = await api.post("/v1/schedules", {"cron": cron, "text": "Report.", **fields})
    return f"/v1/schedules/{schedule['id']}"


async def runs(api, path, at_least=0):
    async def enough():
        fired = await api.events(path.rpartition("/")[2], "schedule_fired")
        return len(fired) >= at_least and [fired]

    return (await eventually(enough))[0]


async def turns_of(api, conversation):
    return [accepted["turn_id"] for accepted in await api.events(conversation, "message_accepted")]


async def test_each_run_begins_a_conversation_and_the_log_replays(platform, api):
    path = await create(api, EVERY_SECOND, title="Daily", max_steps=2, time_zone="Asia/Kolkata")
    await runs(api, path, 2)
    await api.post(f"{path}/pause")
    await platform.settled()
    fired, schedule = await runs(api, path), await api.get(path)
    assert len({run["thread_id"] for run in fired}) == len(fired)
    assert (schedule["status"], schedule["next_run_at"], schedule["choices"]["max_steps"]) == ("paused", None, 2)
    last = schedule["last_run"]
    assert last["conversation_id"] == fired[-1]["thread_id"]
    assert end_reason(await api.finished(last["conversation_id"], last["turn_id"])) == "completed"
    [started] = await api.events(last["conversation_id"], "conversation_started")
    [accepted] = await api.events(last["conversation_id"], "message_accepted")
    assert (started["title"], started["choices"]["max_steps"], accepted["batch"]) == ("Daily", 2, True)

    folded = Folded(SCHEDULE.initial)
    for stored in map(SCHEDULE.commit_type.model_validate, await api.all(f"/v1/threads/{schedule['id']}/commits")):
        folded, commit = SCHEDULE.step(folded, stored.input)
        assert commit.events == stored.events


async def test_a_schedule_is_listed_paused_resumed_and_deleted(api):
    older, path = await create(api, YEARLY), await create(api, YEARLY)
    made = await api.get(path)
    assert [f"/v1/schedules/{each['id']}" for each in await api.all("/v1/schedules", limit=1)] == [path, older]
    assert (await api.post(f"{path}/pause"))["status"] == "paused"
    assert [await api.post(f"{path}/resume") for _ in "12"] == [made, made]
    assert [(await api.request("DELETE", path)).status_code for _ in "12"] == [204, 404]
    await api.get(path, expect=404)
    await api.post(f"{path}/resume", expect=404)
    assert len(await api.all("/v1/schedules")) == 1


async def test_requests_at_once_cannot_pass_the_limit(api):
    body = {"cron": YEARLY, "text": "Report."}
    await asyncio.gather(*(api.post("/v1/schedules", body, expect=(201, 202, 409)) for _ in range(8)))
    await api.post("/v1/schedules", body, expect=409)
    first, _, _ = await api.all("/v1/schedules")
    await api.request("DELETE", f"/v1/schedules/{first['id']}")
    assert len({(await api.post("/v1/schedules", body, key="again"))["id"] for _ in "12"}) == 1


@pytest.mark.parametrize(
    ("fields", "status", "named"),
    [
        ({"cron": "0 0 30 feb *"}, 422, "feb"),
        ({"time_zone": "Europe/Pari"}, 422, "Europe/Paris"),
        ({"text": " "}, 422, "text"),
        ({"agent": "nobody"}, (404, 422), "nobody"),
        ({"conversation_id": ""}, 404, "conversation"),
    ],
)
async def test_a_schedule_that_could_not_run_is_refused(api, fields, status, named):
    problem = await api.post("/v1/schedules", {"cron": YEARLY, "text": "Report."} | fields, expect=status)
    assert named in problem["detail"]
    assert await api.all("/v1/schedules") == []


async def test_nobody_schedules_into_the_conversation_of_another(platform, api):
    body = {"cron": YEARLY, "text": "Report.", "conversation_id": await api.conversation()}
    await (await platform.member(api.tenant)).post("/v1/schedules", body, expect=404)


async def test_a_schedule_pauses_when_its_conversation_is_erased(api):
    conversation = await api.conversation()
    path = await create(api, EVERY_SECOND, conversation_id=conversation)
    assert (await api.request("DELETE", f"/v1/conversations/{conversation}")).is_success

    async def reason():
        return (await api.get(path))["paused_reason"]

    assert conversation in await eventually(reason)
    await api.post(f"{path}/resume", expect=404)


async def test_a_distant_timer_is_queued_only_as_it_nears_and_outlives_the_queue(platform, api):
    await create(api, YEARLY)
    await platform.settled()
    due_at = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=4)
    path = await create(api, f"{due_at:%S %M %H %d %m} *")
    await eventually(lambda: platform.queued("effects"))
    await platform.jetstream.delete_stream(platform.stream("effects"))
    [run] = await runs(api, path, 1)
    assert datetime.fromisoformat(run["due_at"]) == due_at
    await platform.settled()


async def test_kills_double_no_run_and_downtime_is_made_up_once(platform, api):
    conversation = await api.conversation()
    path = await create(api, EVERY_SECOND, conversation_id=conversation)
    await runs(api, path, 2)
    platform.kill("turns")
    # This one dies when it has stored a command and not yet said so, or has a timer in hand.
    doomed = platform.launch("turns", crash_at="executor.after_run:2")
    await eventually(lambda: not doomed.alive)
    gone = datetime.now(UTC)
    await eventually(lambda: datetime.now(UTC) > gone + timedelta(seconds=2))
    before = len(await runs(api, path))
    await platform.start("turns", "turns")
    await runs(api, path, before + 2)
    await api.post(f"{path}/pause")
    await platform.settled()

    fired = await runs(api, path)
    assert sorted(await turns_of(api, conversation)) == sorted(run["command_id"] for run in fired)
    due = [datetime.fromisoformat(run["due_at"]) for run in fired]
    assert due == sorted(set(due))
    assert due[before + 1] > gone + timedelta(seconds=2)
