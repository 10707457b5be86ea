"""Gets a form filled in for each text: in batches, and in smaller ones where a reply cannot be trusted."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from treadle_contracts.questions import MAX_QUESTIONS, Answer
from treadle_contracts.tools import Hint, ToolWarning
from treadle_contracts.values import Json
from treadle_runtime.tools import Erred, Hinted, ToolContext
from treadle_tools.answers import no_answer
from treadle_tools.labelling.batches import Batch, Form, batches_of, parts_of, values_in
from treadle_tools.labelling.fields import Cell
from treadle_tools.labelling.tables import Passage

MAX_BATCHES = 600
_BATCH_ROWS = 20
_BATCH_VALUES = 120
"""So that a reply fits the output that a budget allows."""
_WORTH_SPLITTING = (None, "invalid_answer", "context_length", "bad_request", "empty_reply")
_MISNUMBERED = Answer(error="Its replies left out, repeated or invented rows.")
_UNSTEADY = Hint(
    hint_kind="schema",
    message="The data changed while the model was reading it. Use a SELECT that always gives the same rows: put "
    "ORDER BY before LIMIT, and sample with ORDER BY hash(a_column) LIMIT n.",
)


@dataclass(frozen=True)
class Filled:
    values: dict[str, list[Cell]]
    """By the key of each passage that got an answer."""
    unanswered: int
    """In rows."""


def fill(form: Form, passages: list[Passage], context: ToolContext) -> Filled:
    parts = {passage: parts_of(passage.text) for passage in passages}
    found, failure = _ask(form, list(dict.fromkeys(part for each in parts.values() for part in each)), context)
    values, rows = {}, Counter[str]()
    for passage, its_parts in parts.items():
        if not all(part in found for part in its_parts):
            rows["unanswered"] += passage.rows
            continue
        values[passage.key], flaws = _merge(form, [found[part] for part in its_parts])
        rows.update(dict.fromkeys(flaws, passage.rows))

    if not values:
        raise Erred(no_answer(failure))
    context.warnings.extend(_warnings(rows, failure))
    return Filled(values, rows["unanswered"])


def _ask(form: Form, texts: list[str], context: ToolContext) -> tuple[dict[str, Json], Answer]:
    """The values for each text that got them, and why any others got none."""
    size = min(_BATCH_ROWS, _BATCH_VALUES // len(form.fields))
    if len(batches := batches_of(texts, size)) > MAX_BATCHES:
        message = f"This would take {len(batches)} model calls, and the limit is {MAX_BATCHES}. Give it less at once."
        raise Hinted(Hint(hint_kind="schema", message=message))
    if context.answers and any(form.question(batch).id not in context.answers for batch in batches):
        raise Hinted(_UNSTEADY)  # Or each run would ask, and pay, anew.

    found, failure, left = dict[str, Json](), _MISNUMBERED, MAX_QUESTIONS
    while batches := batches[:left]:
        left -= len(batches)
        again: list[Batch] = []
        for batch, answer in zip(batches, context.ask([form.question(batch) for batch in batches]), strict=True):
            if values := values_in(answer, batch):
                found |= values
                continue
            failure = answer if answer.error else failure
            if len(batch) > 1 and answer.error_code in _WORTH_SPLITTING:
                again += batches_of(batch, max(len(batch) // 4, 1))
        batches = again
    return found, failure


def _merge(form: Form, parts: list[Json]) -> tuple[list[Cell], set[str]]:
    """For each field, the value that most parts of a text gave, or the earliest of those that tie."""
    cells, flaws = list[Cell](), {"split"} if len(parts) > 1 else set()
    for field in form.fields:
        given = [part[field.name] for part in parts if part[field.name] is not None]
        votes = Counter(filter(field.holds, given))
        if votes.total() < len(given):
            flaws.add("impossible")
        if len(votes) > 1:
            flaws.add("disputed")
        cells.append(max(votes, key=votes.__getitem__, default=None))
    return cells, flaws


def _warnings(rows: Mapping[str, int], failure: Answer) -> list[ToolWarning]:
    told = {
        "unanswered": ("partial", f"got no answer, and are NULL. {failure.error}"),
        "impossible": ("data_quality", "got a date that does not exist or too large a number, which is NULL."),
        "split": ("long_text", "were too long for one question, and were read in parts."),
        "disputed": ("data_quality", "got different answers for their parts, of which the commonest was kept."),
    }
    return [
        ToolWarning(code=code, message=f"{rows[flaw]} rows {rest}") for flaw, (code, rest) in told.items() if rows[flaw]
    ]
