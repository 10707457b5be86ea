"""The first two tables follow observations' threads, and the other two follow conversations."""

from sqlalchemy import BigInteger, Boolean, DateTime, Float, Text, column, table
from sqlalchemy.dialects.postgresql import JSONB

OBSERVATIONS = table(
    "observations",
    *(column(name, Text) for name in ("tenant", "id", "user", "key", "category", "failure_mode", "text")),
    column("confidence", Float),
    column("position", BigInteger),
)
EVIDENCE = table(
    "observation_evidence",
    *(column(name, Text) for name in ("tenant", "observation_id", "user", "key", "thread")),
    column("sequence", BigInteger),
    column("at", DateTime(timezone=True)),
    column("text", Text),  # NULL once its observation is deleted.
)
SIGHTINGS = table(  # What was detected, until it is in an observation's thread.
    "sightings",
    column("id", BigInteger),
    *(column(name, Text) for name in ("tenant", "user", "conversation_id")),
    column("sighting", JSONB),
)
ERASURES = table(
    "erasures",
    *(column(name, Text) for name in ("tenant", "conversation_id", "user")),
    column("pending", Boolean),
)
