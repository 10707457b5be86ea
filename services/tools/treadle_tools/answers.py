"""For tools that ask a chat model: the shape of an answer, and the error of having none."""

from collections.abc import Sequence
from typing import get_args

from treadle_contracts.questions import Answer
from treadle_contracts.reviews import Severity
from treadle_contracts.tools import Err
from treadle_contracts.values import Json


def object_schema(properties: Json) -> Json:
    """With these properties and no others, as providers that enforce a schema require."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def review_schema(verdicts: Sequence[str]) -> Json:
    text = {"type": "string"}
    severity, verdict = text | {"enum": list(get_args(Severity))}, text | {"enum": list(verdicts)}
    finding = object_schema({"severity": severity, "finding": text, "suggestion": text})
    return object_schema({"findings": {"type": "array", "items": finding}, "summary": text, "verdict": verdict})


def no_answer(failed: Answer) -> Err:
    message = f"The model gave no usable answer. {failed.error}"
    return Err(err_kind="limit" if failed.error_code == "budget_exceeded" else "unavailable", message=message)
