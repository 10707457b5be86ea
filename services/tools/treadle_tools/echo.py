"""`echo`: the whole tool path with no work in it, for diagnosis and benchmarks."""

from pydantic import BaseModel

from treadle_contracts.datasets import Column
from treadle_contracts.tools import Ok
from treadle_runtime.tools import Tool, ToolContext


class EchoArguments(BaseModel):
    text: str


async def _echo(arguments: EchoArguments, context: ToolContext) -> Ok:
    return Ok(rows=({"text": arguments.text},), columns=(Column(name="text", type="VARCHAR"),))


ECHO = Tool(name="echo", description="Repeat a text.", arguments=EchoArguments, run=_echo, idempotent=True)
