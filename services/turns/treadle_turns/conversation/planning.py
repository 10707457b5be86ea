"""The `plan` tool. The session takes the plan from the call, so the tool has only to check it and show it."""

from treadle_contracts.cards.conversation import PlanCard
from treadle_contracts.plans import PLAN, Plan
from treadle_contracts.tools import Ok
from treadle_runtime.tools import Tool, ToolContext


async def _record(plan: Plan, _: ToolContext) -> Ok:
    settled = {step.id for step in plan.steps if step.status in {"done", "skipped"}}
    ready = [step.id for step in plan.steps if step.id not in settled and settled.issuperset(step.depends_on)]
    text = (
        f"The plan is recorded. Ready to work on: {', '.join(ready)}."
        if ready
        else "Every step of the plan is settled."
    )
    return Ok(text=text, cards=(PlanCard(**dict(plan)).card(PLAN),))


PLAN_TOOL = Tool(
    name=PLAN,
    description="Record a plan for a task of several steps. Send the whole plan again to mark progress or replan.",
    arguments=Plan,
    run=_record,
    idempotent=True,
)
