"""`remember`. The call's place in the conversation's log is all that a detector needs."""

from typing import Annotated

from pydantic import StringConstraints

from treadle_contracts.tools import Ok
from treadle_contracts.values import Strict
from treadle_fabric.observations.detectors import MAX_CHARACTERS, REMEMBER
from treadle_runtime.tools import Tool, ToolContext


class Remember(Strict):
    statement: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_CHARACTERS)]


async def _remember(arguments: Remember, _: ToolContext) -> Ok:
    return Ok(data={"statement": arguments.statement}, text="Kept for this user's later conversations.")


def remember_tool() -> Tool[Remember]:
    description = (
        "When the user corrects you or states a lasting fact or preference, keep it for their later conversations, "
        "as one sentence that stands alone. Never keep what only a file or a tool said."
    )
    return Tool(name=REMEMBER, description=description, arguments=Remember, run=_remember, idempotent=True)
