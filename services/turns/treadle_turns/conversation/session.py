"""A conversation's working memory: its goal, its stage, the data in use, and what has failed."""

import json

from treadle_contracts.conversations.events import ToolCallFinished, ToolCallRequested
from treadle_contracts.conversations.views import FailedApproach, Session
from treadle_contracts.plans import PLAN, Plan
from treadle_contracts.tools import Err, Hint, Ok, ToolSpec
from treadle_contracts.values import digest

MAX_REMEMBERED = 20
MAX_CHARACTERS = 300


def arguments_hash(call: ToolCallRequested) -> str:
    return digest(call.name, json.dumps(call.arguments, sort_keys=True))


def begin_turn(session: Session, text: str) -> Session:
    lasting = tuple(failed for failed in session.failed_approaches if failed.lasting)
    goal = session.goal or text[:MAX_CHARACTERS]
    return session.model_copy(update={"goal": goal, "stage": "starting", "failed_approaches": lasting})


def end_turn(session: Session) -> Session:
    return session.model_copy(update={"stage": "answered"})


def forget_failures(session: Session) -> Session:
    """Something has changed, so what failed before might work now."""
    return session.model_copy(update={"failed_approaches": ()})


def learn(session: Session, spec: ToolSpec, call: ToolCallRequested, finished: ToolCallFinished) -> Session:
    match result := finished.result:
        case Ok():
            changed = not spec.idempotent or result.workspace
            return _learn_success(forget_failures(session) if changed else session, call, result)
        case Err(err_kind="cancelled" | "unavailable"):
            return session  # The call itself may be sound.
    failed = FailedApproach(
        tool=call.name,
        arguments_hash=arguments_hash(call),
        arguments=json.dumps(call.arguments, ensure_ascii=False)[:MAX_CHARACTERS],
        message=result.message[:MAX_CHARACTERS],
        lasting=isinstance(result, Hint) and result.hint_kind == "schema" and not result.alternatives,
    )
    return session.model_copy(update={"failed_approaches": (*session.failed_approaches, failed)[-MAX_REMEMBERED:]})


def repeats_a_failure(session: Session, call: ToolCallRequested) -> Hint | None:
    wanted = arguments_hash(call) if session.failed_approaches else None
    if failed := next((failed for failed in session.failed_approaches if failed.arguments_hash == wanted), None):
        message = (
            f"This very call has failed already, so it was not run again. Try another way. It said: {failed.message}"
        )
        return Hint(hint_kind="schema", message=message)
    return None


def render_session(session: Session) -> str:
    lines = {
        "Goal": session.goal,
        "Stage": session.stage,
        "Plan": session.plan and "; ".join(f"{s.id} ({s.status}): {s.description}" for s in session.plan.steps),
        "Active datasets": ", ".join(session.active_datasets),
        "Verified join keys": "; ".join(session.verified_keys),
        "Failed approaches": "; ".join(f"{f.tool}({f.arguments}): {f.message}" for f in session.failed_approaches[-5:]),
    }
    return "\n".join(["[SESSION_STATE]", *(f"{name}: {value}" for name, value in lines.items() if value)])


def _learn_success(session: Session, call: ToolCallRequested, result: Ok) -> Session:
    plan = Plan.model_validate(call.arguments) if call.name == PLAN else session.plan
    under_way = plan and any(step.status in {"pending", "in_progress"} for step in plan.steps)
    return session.model_copy(
        update={
            "goal": plan.goal if plan else session.goal,
            "plan": plan,
            "stage": "executing" if under_way else "exploring",
            "active_datasets": _latest(*session.active_datasets, *result.findings.tables),
            "verified_keys": _latest(*session.verified_keys, *result.findings.join_keys),
        }
    )


def _latest(*names: str) -> tuple[str, ...]:
    return tuple(reversed(list(dict.fromkeys(reversed(names)))[:MAX_REMEMBERED]))
