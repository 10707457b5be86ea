"""Plans, the session that holds them, and the review of a heavy turn."""

import json

import pytest

from tests.support.api import end_reason, of_type
from treadle.testing import Call, Refusal, Reply


def step(id, *depends_on, status="pending"):
    return {
        "id": id,
        "description": f"Do {id}",
        "success_criteria": f"{id} is shown",
        "depends_on": depends_on,
        "status": status,
    }


def plan(*steps):
    return Reply(calls=[Call("plan", {"goal": "Count the birds", "steps": steps})])


def echoes(count):
    return Reply(calls=[Call("echo", {"text": f"evidence {n}"}) for n in range(count)])


async def test_a_plan_is_shown_in_place_and_kept_in_the_session(api, model, conversation):
    model.script = [plan(step("a"), step("b", "a")), plan(step("a", status="done"), step("c", "a")), Reply("Halfway.")]
    frames = await api.turn(conversation, "Go")
    assert [(f["display_id"], f["verb"]) for f in frames if f["type"] == "card"] == [("plan", "replace")] * 2
    assert [(progress["done"], progress["total"]) for progress in of_type(frames, "progress")] == [(0, 2), (1, 2)]
    assert "Ready to work on: c" in model.requests[2]["messages"][-1]["content"]
    session = await api.get(f"/v1/conversations/{conversation}/session")
    assert (session["goal"], [step["id"] for step in session["plan"]["steps"]]) == ("Count the birds", ["a", "c"])


@pytest.mark.parametrize(
    ("steps", "says"),
    [
        ([step("a", "b"), step("b", "a")], "wait for each other"),
        ([step("a", "z")], "no step"),
        ([step("a"), step("a")], "same id"),
        ([step("a"), step("b", "a", status="done")], "cannot be done before a"),
    ],
)
async def test_a_plan_that_cannot_be_followed_gets_a_hint(api, steps, says):
    assert says in (await api.call("plan", goal="Go", steps=steps))["message"]


async def test_a_heavy_turn_is_reviewed_against_its_evidence_and_revised_once(api, model, conversation):
    review = Reply("```json\n" + json.dumps({"verdict": "revise", "findings": ["Nothing shows 7."]}) + "\n```")
    model.script = [plan(step("a")), echoes(3), Reply("It is 7."), review, Reply("It is 3.")]

    frames = await api.turn(conversation, "Go")

    shown = model.requests[3]["messages"][-1]["content"]
    assert all(part in shown for part in ("a is shown", "evidence 2", "It is 7."))
    assert "Nothing shows 7." in model.requests[4]["messages"][-1]["content"]
    assert of_type(frames, "card")[-1]["data"] == {
        "verdict": "failed",
        "findings": ["Nothing shows 7."],
        "revising": True,
    }
    assert [text["text"] for text in of_type(frames, "text_complete")] == ["It is 7.", "It is 3."]


@pytest.mark.parametrize(
    ("review", "verdict"),
    [(Reply('{"verdict": "pass"}'), "passed"), (Reply("Looks fine"), "skipped"), (Refusal(400, "No"), "skipped")],
)
async def test_a_review_never_fails_a_turn(api, model, conversation, review, verdict):
    model.script = [echoes(8), Reply("Done."), review]
    frames = await api.turn(conversation, "Go")
    assert (of_type(frames, "card")[-1]["data"]["verdict"], end_reason(frames)) == (verdict, "completed")
