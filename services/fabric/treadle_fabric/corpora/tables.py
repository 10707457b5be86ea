from sqlalchemy import BigInteger, Boolean, DateTime, Text, column, table
from sqlalchemy.dialects.postgresql import JSONB

CORPORA = table(
    "corpora",
    column("tenant", Text),
    column("id", Text),
    column("position", BigInteger),
    column("created_at", DateTime(timezone=True)),
    column("name", Text),
    column("owner", Text),
    column("shared", Boolean),
)
DOCUMENTS = table(
    "documents",
    column("tenant", Text),
    column("id", Text),
    column("position", BigInteger),
    column("created_at", DateTime(timezone=True)),
    column("corpus_id", Text),
    column("filename", Text),
    column("owner", Text),
    column("contents", JSONB),  # NULL until it is read.
    column("error", JSONB),  # NULL unless it failed.
)
DOCUMENTED_SOURCES = table(
    "documented_sources", column("tenant", Text), column("id", Text), column("name", Text), column("corpus_id", Text)
)
