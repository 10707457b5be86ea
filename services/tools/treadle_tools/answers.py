"""For tools that ask a chat model: the shape of an answer, and the error of having none."""

from treadle_contracts.questions import Answer
from treadle_contracts.tools import Err
from treadle_contracts.values import Json


def object_schema(properties: Json) -> Json:
    """With these properties and no others, as providers that enforce a schema require."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def no_answer(failed: Answer) -> Err:
    message = f"The model gave no usable answer. {failed.error}"
    return Err(err_kind="limit" if failed.error_code == "budget_exceeded" else "unavailable", message=message)
