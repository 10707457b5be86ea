"""What a call leaves with its conversation: tables, a workspace, and questions for a model."""

from tests.turns.talk import Talk, config, says, spec
from treadle_contracts.conversations import commands, events
from treadle_contracts.datasets import Table
from treadle_contracts.questions import MAX_QUESTIONS, Question, ToolAsked
from treadle_contracts.tools import Ok, RunTool, ToolAnswered
from treadle_contracts.values import Blob


def blob(name):
    return Blob(sha256=name, size=1)


def table(id, content):
    return Table(id=id, name="sales", rows=1, columns=(), parquet=blob(content))


def running(talk):
    return {effect: work for effect, work in talk.pending.items() if isinstance(work, RunTool)}


def asking(count, **limits):
    talk = Talk(config(limits=limits))
    talk.send()
    talk.model(says("", ("look", {})))
    [(effect, first_run)] = running(talk).items()
    talk.outcome(effect, ToolAsked(questions=[Question(prompt=str(number)) for number in range(count)]))
    return talk, first_run


def answer(talk, put, text):
    result = events.ChildResult(end_reason="completed", text=text)
    talk.command(commands.ReportChild(child_id=put.child_id, frames=(), result=result))


def test_a_new_table_hides_none_and_a_new_version_replaces_its_last():
    talk = Talk(config())
    talk.send()
    talk.call("look", {"n": 1}, Ok(datasets=[table("a", "1")]))
    assert "Table sales_2 " in talk.call("look", {"n": 2}, Ok(datasets=[table("b", "2")]))
    talk.call("look", {"n": 3}, Ok(datasets=[table("b", "3")]))
    assert [(each.name, each.parquet.sha256) for each in talk.state.tables] == [("sales", "1"), ("sales_2", "3")]
    talk.check_replay()


def test_calls_on_the_workspace_take_turns_and_each_gets_what_the_last_left():
    talk = Talk(config(tools=(spec("shell", uses_workspace=True), spec("look"))))
    talk.send()
    talk.model(says("", ("shell", {"n": 1}), ("shell", {"n": 2}), ("look", {})))
    assert [(work.name, work.workspace) for work in running(talk).values()] == [("shell", None), ("look", None)]
    talk.outcome(min(running(talk)), ToolAnswered(result=Ok(workspace=blob("w"))))
    assert [(work.name, work.workspace) for work in running(talk).values()] == [("shell", blob("w")), ("look", None)]


def test_a_tool_waits_for_its_answers_with_no_worker_and_then_runs_again_under_its_key():
    talk, first_run = asking(3, delegate_width=2)
    assert (running(talk), len(talk.events(events.QuestionPut))) == ({}, 2)
    for index in (1, 2, 0):
        assert not running(talk)
        answer(talk, talk.events(events.QuestionPut)[index], f"answer {index}")
    [again] = running(talk).values()
    assert again.key == first_run.key
    assert [again.answers[Question(prompt=str(n)).id].text for n in range(3)] == ["answer 0", "answer 1", "answer 2"]
    talk.check_replay()


def test_a_call_keeps_the_workspace_while_it_waits_for_answers():
    talk = Talk(config(tools=(spec("read", uses_workspace=True), spec("shell", uses_workspace=True))))
    talk.send()
    talk.model(says("", ("read", {}), ("shell", {})))
    talk.outcome(min(running(talk)), ToolAsked(questions=[Question(prompt="?")]))
    assert not running(talk)
    answer(talk, talk.events(events.QuestionPut)[0], "yes")
    assert [work.name for work in running(talk).values()] == ["read"]


def test_cancel_stops_the_questions_that_are_out_and_puts_no_more():
    talk, _ = asking(5, delegate_width=2)
    talk.command(commands.CancelTurn())
    told = [queued.command.body.type for queued in talk.events(events.CommandQueued)]
    assert told == ["run_task", "run_task", "cancel_turn", "cancel_turn"]


def test_a_fork_among_the_questions_is_never_left_waiting():
    talk, _ = asking(2, delegate_width=1)
    for index in (0, 1):
        answer(talk, talk.events(events.QuestionPut)[index], "yes")
    first = next(event.sequence for event in talk.recorded if isinstance(event.data, events.QuestionsAsked))
    assert all(talk.fork(sequence).pending for sequence in range(first, len(talk.recorded) + 1))


def test_too_many_questions_are_refused():
    talk, _ = asking(MAX_QUESTIONS + 1)
    assert talk.events(events.ToolCallFinished)[0].result.err_kind == "limit"
