"""`write_tool_code`: write, test and verify, until the checks pass or the steps or the money run out."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, Field

from treadle_contracts.cards.building import ToolCandidate
from treadle_contracts.datasets import Table
from treadle_contracts.primitives.candidates import Build, Candidate, Check, Draft
from treadle_contracts.primitives.definitions import Level
from treadle_contracts.questions import Answer
from treadle_contracts.tools import Err, Ok, ToolWarning
from treadle_contracts.values import Text
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.answers import no_answer
from treadle_tools.building.briefing import Briefing
from treadle_tools.building.candidates import Candidates
from treadle_tools.building.drafts import Unfit, question, read_draft
from treadle_tools.primitives.running import Runner


class WriteArguments(BaseModel):
    description: Text = Field(min_length=1, max_length=10_000, description="What it takes, does and returns.")
    datasets: list[Text] = Field([], max_length=5, description="Tables to verify it on.")
    level: Level | None = None
    complex: bool = False


@dataclass(frozen=True, kw_only=True)
class Writer:
    briefing: Briefing
    runner: Runner
    candidates: Candidates
    steps: int
    budget_usd: float

    def tool(self) -> Tool[WriteArguments]:
        return Tool(
            name="write_tool_code",
            description="Write and test a reusable Python tool. Gives a candidate, to be reviewed and then registered.",
            arguments=WriteArguments,
            run=self.write,
            idempotent=True,
            withheld=self.runner.workbench.withheld,
            timeout_seconds=self.runner.timeout_seconds,
        )

    async def write(self, arguments: WriteArguments, context: ToolContext) -> Ok | Err:
        """Questions go one at a time, so the answers so far say how far the loop has come.

        Each run therefore tests only the newest draft, and code that fails differently each time cannot derail it.
        """
        datasets = tuple([await self.runner.workbench.catalog.table(name, context) for name in arguments.datasets])
        answers = [*context.answers.values()] or await self._ask(arguments, datasets, [], (), context)
        while not answers[-1].error:
            context.display.progress("Testing the draft", len(answers), self.steps)
            draft, checks = await self._try(answers[-1], arguments.level, datasets, context)
            if any(check.failure for check in checks) and not self._bound_reached(answers):
                answers += await self._ask(arguments, datasets, answers, checks, context)
            elif draft:
                spent = {"model": answers[-1].model, "attempts": len(answers), "cost_usd": _cost(answers)}
                build = Build(request=arguments.description, draft=draft, datasets=datasets, checks=checks, **spent)
                return _result(await self.candidates.keep(build, context), self._bound_reached(answers))
            else:
                message = f"No tool was written within {self._bound_reached(answers)}. {checks[0].message}"
                return Err(err_kind="limit", message=message)
        return no_answer(answers[-1])

    async def _ask(
        self,
        arguments: WriteArguments,
        datasets: Sequence[Table],
        answers: Sequence[Answer],
        checks: Sequence[Check],
        context: ToolContext,
    ) -> list[Answer]:
        brief = await self.briefing.brief(arguments.description, datasets, context) | {"level": arguments.level}
        previous, attempt = answers[-1].output if answers else None, len(answers) + 1
        return context.ask(
            [question(brief, complex=arguments.complex, attempt=attempt, previous=previous, checks=checks)]
        )

    async def _try(
        self, answer: Answer, level: Level | None, datasets: Sequence[Table], context: ToolContext
    ) -> tuple[Draft | None, tuple[Check, ...]]:
        try:
            draft = await asyncio.to_thread(read_draft, answer.output, level, [table.name for table in datasets])
        except Unfit as unfit:
            return None, (Check(name="contract", failure="contract", message=str(unfit)[:3000]),)
        return draft, await self.runner.test(draft, datasets, context)

    def _bound_reached(self, answers: Sequence[Answer]) -> str | None:
        """The next draft is expected to cost what the last did."""
        costs = [answer.cost_usd or 0 for answer in answers]
        if len(answers) >= self.steps:
            return f"the limit of {self.steps} attempts"
        return f"the budget of ${self.budget_usd:g}" if sum(costs) + costs[-1] > self.budget_usd else None


def _cost(answers: Sequence[Answer]) -> float | None:
    costs = [answer.cost_usd for answer in answers]
    return None if None in costs else sum(filter(None, costs))


def _result(candidate: Candidate, bound: str | None) -> Ok:
    card, build, warnings = ToolCandidate.of(candidate, candidate.author), candidate.build, []
    if candidate.failures:
        message = f"Its checks still failed at {bound}, so it cannot be registered. Describe it more closely."
        warnings.append(ToolWarning(code="checks_failed", message=message))
    if build.draft.contract.tables and not build.datasets:
        warnings.append(
            ToolWarning(code="unverified", message="It has run on no real table. Give `datasets` for that.")
        )
    failures = [check.model_dump() for check in candidate.failures]
    told = card.model_dump(mode="json", include={"passed", "attempts", "cost_usd", "contract"})
    return Ok(data={"candidate": card.id, "failures": failures, **told}, cards=(card.card(),), warnings=tuple(warnings))
