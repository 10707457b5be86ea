"""An agent's plan for a task of several steps."""

from graphlib import CycleError, TopologicalSorter
from typing import Literal, Self

from pydantic import Field, model_validator

from treadle_contracts.values import Value

PLAN = "plan"


class Step(Value):
    id: str = Field(min_length=1, max_length=64)
    description: str = Field(min_length=1, max_length=1000)
    success_criteria: str = Field(min_length=1, max_length=1000, description="What would show that it is done.")
    depends_on: tuple[str, ...] = ()
    status: Literal["pending", "in_progress", "done", "skipped"] = "pending"


class Plan(Value):
    goal: str = Field(min_length=1, max_length=2000)
    steps: tuple[Step, ...] = Field(min_length=1, max_length=50)

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        steps = {step.id: step for step in self.steps}
        if len(steps) < len(self.steps):
            raise ValueError("two steps have the same id")
        for step in self.steps:
            for needed in step.depends_on:
                if needed not in steps:
                    raise ValueError(f"step {step.id} depends on {needed}, which is no step")
                if step.status == "done" and steps[needed].status not in {"done", "skipped"}:
                    raise ValueError(f"step {step.id} cannot be done before {needed}, which it depends on")
        try:
            TopologicalSorter({step.id: step.depends_on for step in self.steps}).prepare()
        except CycleError as cycle:
            raise ValueError(f"these steps wait for each other: {' -> '.join(cycle.args[1])}") from None
        return self
