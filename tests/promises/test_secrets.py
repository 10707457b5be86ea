"""A secret's value reaches its provider and nothing else."""

from tests.support.api import of_type
from treadle.testing import Refusal, Reply

SECRET = "sk-0123456789-not-for-logs"


async def test_keys_reach_no_subject_prompt_or_log_file(platform, model):
    platform.kill("turns")
    await platform.launch("turns", environment={"THE_KEY": SECRET}, model_secret="THE_KEY").up()
    everything = await platform.nats.subscribe(f"{platform.prefix}.>")
    api = await platform.member()
    model.script, conversation = [Reply("Hello."), Refusal(401, f"Bad key {SECRET}")], await api.conversation()

    await api.turn(conversation, "Go")
    [error] = of_type(await api.turn(conversation, "Again"), "error")

    await platform.nats.flush()
    messages = [await everything.next_msg() for _ in range(everything.pending_msgs)]
    await everything.unsubscribe()
    platform.kill("turns")
    assert (model.headers[0]["Authorization"], error["code"]) == (f"Bearer {SECRET}", "unauthorized")
    written = repr([messages, model.requests, [replica.log.read_text() for replica in platform.replicas]])
    assert "THE_KEY" in written
    assert [secret for secret in (SECRET, api.key, platform.key, model.url) if secret in written] == []
