"""Messages that kept failing, as they are stored and as an operator sees them."""

from datetime import datetime

from treadle_contracts.values import Strict, Value


class Buried(Value):
    subject: str
    """Where it was queued."""
    at: datetime
    reason: str
    payload: str


class DeadLetter(Value):
    id: int
    at: datetime
    tenant: str
    thread_id: str
    kind: str
    """`command`, `outcome`, or the type of an effect, such as `run_tool` or `read_table`."""
    reason: str
    payload: str | None = None
    """The message as it was queued. A list leaves it out."""


class Retrial(Strict):
    even_if_repeated: bool = False
    """Needed for a call that is not idempotent, since it may have happened already."""


class Retried(Value):
    thread_id: str
    """Where the work goes on."""
    job_id: str | None = None
    """Of a tool call."""
