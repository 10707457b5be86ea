"""With hundreds of tools, the model is shown a choice."""

from tests.knowledge.recalling import Advised
from tests.turns.talk import config, says, spec
from treadle_contracts.routing import ToolSelection
from treadle_turns.conversation import delegation

NAMES = [f"tool_{number:03}" for number in range(300)]
TOOLS = (*map(spec, NAMES), spec("query", basic=True), *delegation.specs())


def test_the_fixed_the_urged_and_the_most_relevant_are_shown_and_any_may_be_called():
    talk = Advised(config(tools=TOOLS, limits={"shown_tools": 20}))
    talk.ask(tools=NAMES[::-1], actions=[ToolSelection(tool="tool_100")])
    assert talk.shown == ["tool_100", *NAMES[-15:], "query", "delegate", "delegate_batch", "call_llm"]
    talk.model(says("", ("tool_007", {})))
    assert [call.name for call in talk.tools()] == ["tool_007"]
    talk.check_replay()


def test_the_list_stands_while_it_holds_the_most_relevant_and_never_grows():
    talk = Advised(config(tools=TOOLS, limits={"shown_tools": 20}))
    talk.ask(tools=NAMES)
    first = talk.shown
    talk.call("tool_015")
    talk.ask(tools=[*NAMES[5:13], *NAMES[200:]], on_busy="interrupt")
    assert talk.shown == first
    assert len(talk.commits[-1].model_dump_json()) < 3000
    talk.ask(tools=NAMES[200:], on_busy="interrupt")
    assert len(talk.shown) == 20
    assert {*NAMES[200:208], "tool_015", "tool_000"} <= set(talk.shown)
    last = talk.shown
    talk.ask(tools=(), on_busy="interrupt")
    assert talk.shown == last
    talk.check_replay()


def test_no_request_has_more_tools_than_providers_take():
    talk = Advised(config(tools=tuple(spec(name, basic=True) for name in NAMES)))
    talk.ask()
    assert len(talk.shown) == 128
