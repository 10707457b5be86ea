"""What opens a circuit, for whom, and what closes it."""

import pytest

from tests.promises.scripts import label
from tests.support.waiting import eventually
from treadle_runtime.circuits import Circuit, Circuits
from treadle_runtime.settings import Settings
from treadle_runtime.tools import Erred
from treadle_runtime.volatile import Volatile


def test_a_half_open_circuit_lets_one_call_through():
    closed = Circuit().failed(0, rest=30, limit=2)
    assert closed.entered(1, 30) == (closed, 0)
    opened = closed.failed(10, rest=30, limit=2)
    assert opened.entered(15, 30) == (opened, 25)
    on_trial, wait = opened.entered(40, 30)
    assert (wait, on_trial.entered(41, 30)[1]) == (0, 29)
    assert on_trial.failed(50, rest=30, limit=2).entered(79, 30)[1] == 1


@pytest.mark.parametrize("with_redis", [True, False])
async def test_replicas_share_circuits_through_redis_and_keep_their_own_without(servers, with_redis):
    volatile = Volatile(servers.redis_url if with_redis else None, label())
    here, there = (Circuits(Settings(circuit_failures=1), lambda: volatile) for _ in "12")
    await here.leave("acme", "crm", failed=True)
    with pytest.raises(Erred, match="crm keeps failing"):
        await (there if with_redis else here).enter("acme", "crm", remote=True)
    await here.enter("other", "crm", remote=True)
    await volatile.aclose()


async def test_failures_shut_one_circuit_of_one_tenant_until_a_trial_succeeds(platform, api, traces):
    name, other = label(), await platform.member()
    await api.call("reach", label=name, broken=True)
    await api.call("reach", label=name, hold=True)

    refused = await api.call("reach", label=name)
    assert (refused["err_kind"], len(traces.runs(name))) == ("unavailable", 2)
    assert refused["message"].startswith("server 0 keeps failing")
    assert (await other.call("reach", label=name))["kind"] == "ok"
    assert (await api.call("reach", label=name, size=1))["kind"] == "ok"

    async def mended():
        return (await api.call("reach", label=name))["kind"] == "ok"

    await eventually(mended)
    assert await mended()


async def test_hints_and_a_callers_own_timeouts_shut_nothing(api, client):
    for _ in range(3):
        assert (await api.call("query", sql="FROM nowhere"))["kind"] == "hint"
        job = await client.jobs.submit("reach", {"label": label(), "hold": True}, timeout_seconds=0.01)
        assert (await client.tools.result(job.conversation_id, job.call_id)).err_kind == "timeout"
    assert (await api.call("query", sql="SELECT 1"))["kind"] == "ok"
    assert (await api.call("reach", label=label()))["kind"] == "ok"
