"""The conversation's pure rules, driven with inputs that are repeated, reordered and late."""

from datetime import UTC, datetime, timedelta

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from pydantic import TypeAdapter

from treadle.testing.strictness import objection
from treadle_contracts import conversations as words
from treadle_contracts.datasets import Table
from treadle_contracts.effects import Done, Failed, Timer
from treadle_contracts.identity import Principal
from treadle_contracts.kinds import Folded
from treadle_contracts.models import (
    AssistantMessage,
    CallModel,
    ModelAnswered,
    ModelChoice,
    ModelErred,
    RequestedCall,
    prompt_sha256,
)
from treadle_contracts.spend import Usage
from treadle_contracts.threads import Thread
from treadle_contracts.tools import Ok, ToolAnswered, ToolSpec
from treadle_contracts.values import Blob
from treadle_turns.conversation.kind import CONVERSATION
from treadle_turns.conversation.state import Conversation

THREAD = Thread.derive("acme", "conversation", "1")
STATE = TypeAdapter(Conversation)
CONFIG = words.TurnConfig(
    model=ModelChoice(name="openai/m"),
    instructions="Help.",
    tools=(ToolSpec(name="echo", description="Echo.", parameters={}, service="tools", idempotent=False),),
    max_steps=3,
    model_retries=1,
)
ANSWER = ModelAnswered(message=AssistantMessage(text="Yes."), finish_reason="stop", usage=Usage())

calls = st.builds(
    RequestedCall,
    id=st.sampled_from(["a", "b", "", "odd id"]),
    name=st.sampled_from(["echo", "echo", "absent"]),
    arguments=st.sampled_from(["{}", '{"text": "x"}', "{", ""]),
    provider_fields=st.just({}),
)
model_outcomes = st.one_of(
    st.builds(
        lambda calls, reason: ModelAnswered(message=AssistantMessage(calls=calls), finish_reason=reason, usage=Usage()),
        st.lists(calls, min_size=1, max_size=3),
        st.sampled_from(["tool_calls", "tool_calls", "length"]),
    ),
    st.just(ANSWER),
    st.sampled_from([ModelErred(code=code, message="No", usage=Usage()) for code in ("timeout", "bad_request")]),
)
commands = st.sampled_from(
    [
        words.SendMessage(text="Go", config=CONFIG),
        words.SendMessage(text="More", config=CONFIG),
        words.CancelTurn(),
        words.CallTool(name="echo", arguments={}, config=CONFIG),
        words.AttachDataset(
            dataset_id="d", table=Table(name="t", rows=0, columns=(), parquet=Blob(sha256="0", size=0))
        ),
    ]
)


def success(work):
    return ANSWER if isinstance(work, CallModel) else Done() if isinstance(work, Timer) else ToolAnswered(result=Ok())


class Inputs(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folded = Folded(CONVERSATION.initial)
        self.commits, self.taken, self.issued = [], [], {}
        self.command(words.StartConversation())

    def take(self, **fields):
        at = datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=len(self.taken))
        self.taken.append(CONVERSATION.input_type(thread=THREAD, at=at, **fields))
        self.folded, commit = CONVERSATION.step(self.folded, self.taken[-1])
        self.commits += [commit] if commit else []
        self.issued |= CONVERSATION.pending(self.folded.state)

    def events(self, event_type):
        return [event.data for commit in self.commits for event in commit.events if isinstance(event.data, event_type)]

    @rule(body=commands)
    def command(self, body):
        self.take(id=f"turn_{len(self.taken)}", body=body, principal=Principal(tenant="acme", user="sam"))

    @precondition(lambda self: self.folded.state.turn_ids)
    @rule(data=st.data())
    def cancel_any_turn(self, data):
        self.command(words.CancelTurn(turn_id=data.draw(st.sampled_from(self.folded.state.turn_ids))))

    @precondition(lambda self: self.issued)
    @rule(data=st.data(), late=st.booleans(), dead=st.integers(0, 9), answer=model_outcomes)
    def outcome(self, data, late, dead, answer):
        among = (not late and CONVERSATION.pending(self.folded.state)) or self.issued
        effect = data.draw(st.sampled_from(sorted(among)))
        body = Failed.dead_letter() if dead == 9 else answer if among[effect] == CallModel() else success(among[effect])
        self.take(id=f"outcome-{effect}", body=body, effect=effect)

    @rule(data=st.data())
    def an_input_taken_again_changes_nothing(self, data):
        assert CONVERSATION.step(self.folded, data.draw(st.sampled_from(self.taken))) == (self.folded, None)

    @invariant()
    def a_turn_always_waits_for_something(self):
        state = self.folded.state
        assert CONVERSATION.pending(state) or not (state.turn or state.waiting)

    def teardown(self):
        self.command(words.SendMessage(text="Last", config=CONFIG))
        while pending := CONVERSATION.pending(self.folded.state):
            effect, work = pending.popitem()
            self.take(id=f"outcome-{effect}", body=success(work), effect=effect)

        ended = self.events(words.TurnEnded)
        assert sorted(end.turn_id for end in ended) == sorted(e.turn_id for e in self.events(words.MessageAccepted))
        assert ended[-1].end_reason == "completed"
        finished = sorted(call.call_id for call in self.events(words.ToolCallFinished))
        assert finished == sorted(call.call_id for call in self.events(words.ToolCallRequested))
        billed = [usage.request for usage in self.events(words.UsageRecorded)]
        assert len(billed) == len(set(billed))

        state = CONVERSATION.initial
        for commit in self.commits:
            for event in CONVERSATION.commit_type.model_validate_json(commit.model_dump_json()).events:
                state = STATE.validate_json(STATE.dump_json(CONVERSATION.evolve(state, event)))
                assert event.sequence == state.sequence
                if body := CONVERSATION.prompt(state, event):
                    assert (objection(body), prompt_sha256(body)) == (None, event.data.prompt_sha256)
        assert state == self.folded.state


TestInputs = Inputs.TestCase
TestInputs.settings = settings(max_examples=100, stateful_step_count=30, derandomize=True, deadline=None, database=None)
