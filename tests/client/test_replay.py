from treadle.replay import replay
from treadle.testing import Reply


async def test_a_request_that_no_longer_rebuilds_is_reported(client, api, conversation, model):
    model.script = [Reply("Hello.")]
    await api.turn(conversation, "Good morning")
    commits = [commit async for commit in client.threads.commits(conversation)]
    altered = [c.model_validate_json(c.model_dump_json().replace("morning", "evening")) for c in commits]

    assert [request.matches for request in replay(conversation, commits).requests] == [True]
    assert [request.matches for request in replay(conversation, altered).requests] == [False]


async def test_every_event_can_be_stopped_at(client, api, conversation, model):
    model.script = [Reply("Hello.")]
    await api.turn(conversation, "Hi")
    commits = [commit async for commit in client.threads.commits(conversation)]
    stops = range(commits[-1].sequence + 1)
    assert [replay(conversation, commits, at).state.sequence for at in stops] == list(stops)
