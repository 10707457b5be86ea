from typing import get_args

import pytest

from treadle import Frame, Turn
from treadle.terminal.amounts import dollars
from treadle.terminal.answers import Answer
from treadle.terminal.screen import Screen, inert
from treadle.terminal.transcript import Transcript
from treadle_contracts.conversations import events
from treadle_contracts.display import Delta, display, display_delta
from treadle_contracts.frames import FrameType
from treadle_contracts.identity import Principal
from treadle_contracts.models import AssistantMessage
from treadle_contracts.plans import Plan, Step
from treadle_contracts.spend import Account, Usage
from treadle_contracts.tools import Card, Ok

TURN = {"turn_id": "turn"}
ADA = Principal(tenant="t", user="ada", capabilities=())
COMPLETED = events.TurnEnded(**TURN, end_reason="completed")
FAILED = events.TurnEnded(
    **TURN, end_reason="error", error=events.TurnError(kind="llm_failure", code="timeout", message="Too slow.")
)
BILLED = events.UsageRecorded(
    **TURN, request=1, model="m", account=Account(**TURN, user="ada", agent="a"), usage=Usage(cost_usd=0.5)
)


def said(text, step=1, **more):
    return events.ModelResponded(**TURN, step=step, message=AssistantMessage(text=text, **more), finish_reason="stop")


def delta(text, *, attempt=1, offset=0):
    return Delta(**TURN, effect=1, step=1, part="text", attempt=attempt, offset=offset, text=text)


def frames_of(*happenings):
    shown = ([display_delta(each)] if isinstance(each, Delta) else display(each) for each in happenings)
    return [Frame(**dict(frame)) for frames in shown for frame in frames]


@pytest.fixture
def drawn(capsys):
    def draw(frames, *, live=False):
        transcript = Transcript(Screen(), Screen(stderr=True), live=live)
        for frame in frames:
            transcript.show(frame)
        return capsys.readouterr()

    return draw


@pytest.mark.parametrize(("live", "expected"), [(True, "A wrongThe right answer.\n"), (False, "The right answer.\n")])
def test_a_retried_reply_is_disowned_on_a_terminal_and_never_reaches_a_pipe(drawn, live, expected):
    tries = delta("A wrong"), delta("The ", attempt=2), delta("right", attempt=2, offset=4)
    out, err = drawn(frames_of(*tries, said("The right answer."), COMPLETED), live=live)
    assert out == expected
    assert ("cut off" in err) == live


def test_a_pipe_gets_only_the_output_that_passed_its_checks(drawn):
    rejected = events.AnswerChecked(**TURN, check="schema", verdict="failed", findings=("it is not JSON",))
    ended = COMPLETED.model_copy(update={"output": {"n": 7}})
    out, err = drawn(frames_of(said("Seven"), rejected, said('```json\n{"n":7}\n```', 2), ended))
    assert out == '{"n": 7}\n'
    assert err.startswith("Seven\nit is not JSON")
    assert drawn(frames_of(said("Seven"), rejected, FAILED)).out == ""


@pytest.mark.parametrize("live", [True, False])
def test_a_delegate_is_never_taken_for_the_turn(drawn, live):
    relayed = [f.delegated("child", "turn") for f in frames_of(delta("Mi"), said("Mine."), BILLED, FAILED)]
    frames, answer = [*frames_of(said("The answer.")), *relayed, *frames_of(BILLED, COMPLETED)], Answer("c", "turn")
    for frame in frames:
        answer.take(frame)
    out, err = drawn(frames, live=live)

    assert (out, answer.text, answer.shortfall, answer.usage.cost_usd) == ("The answer.\n", "The answer.", None, 1)
    assert err.endswith("  1│   Mine.\n  1│ Too slow.\n")


def test_every_type_of_frame_is_drawn(drawn):
    plan = Plan(goal="Count", steps=[Step(id="a", description="Look", success_criteria="Seen", status="done")])
    result = Ok(text="Noted.", cards=(Card(type="plan", data=plan.model_dump()), Card(type="chart", data={"x": 1})))
    call = TURN | {"call_id": "call_1"}
    frames = frames_of(
        events.MessageAccepted(**TURN, text="Hi", principal=ADA),
        events.TurnStarted(**TURN),
        events.ModelCallFailed(**TURN, step=1, code="timeout", message="No reply.", fallback="other"),
        said("", reasoning="Hmm."),
        BILLED,
        events.ToolCallRequested(**call, name="plan", arguments={}, principal=ADA),
        events.ApprovalRequested(**call, name="plan", arguments={}),
        events.ApprovalDecided(**call, status="approved", arguments={"goal": "Count"}),
        events.ToolCallFinished(**call, name="plan", result=result, rendered=""),
        events.ChildStarted(**call, child_id="child", agent="helper", task="Help"),
        said("Six.", 2),
        events.AnswerChecked(**TURN, check="review", verdict="failed", findings=("It is seven.",), feedback="Mend."),
        FAILED,
    )
    assert {frame.type for frame in frames} == set(get_args(FrameType))
    assert drawn(frames).err.splitlines() == [
        "No reply. Trying other.",
        "Hmm.",
        "→ plan {}",
        'call_1 was approved, with {"goal": "Count"}',
        "← plan",
        "  Noted.",
        "Plan: Count",
        "  [x] a. Look",
        "Count: 100%",
        '[chart] {"x": 1}',
        "  1│ Delegated to helper: Help",
        "Six.",
        "Review failed. The answer is being rewritten.",
        "  - It is seven.",
    ]


async def test_a_message_that_steered_while_the_engine_was_down_follows_the_turn_that_it_joined():
    steering = events.MessageAccepted(turn_id="own", steers="turn", text="Also", principal=ADA)

    async def stream():
        for frame in frames_of(steering, said("Both."), COMPLETED.model_copy(update={"steered_by": ("other", "own")})):
            yield frame

    followed = [frame.type async for frame in Turn("own", "conversation", stream).frames()]
    assert followed == ["status", "text_complete", "idle", "done"]


def test_a_small_cost_is_not_rounded_to_nothing():
    assert [*map(dollars, (None, 0, 0.0000042, 0.05, 1234.5))] == [
        "unpriced",
        "$0.00",
        "$0.0000042",
        "$0.050",
        "$1,234.50",
    ]


def test_control_characters_are_shown_and_other_text_is_untouched():
    assert inert("a\x1b[2J\rb\u202e") == r"a\x1b[2J\rb\u202e"
    assert inert("naïve\t日本語 🐧\r\n") == "naïve\t日本語 🐧\n"
