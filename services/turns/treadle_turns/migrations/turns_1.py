"""History."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "turns_1"
down_revision = None


def upgrade() -> None:
    _create(
        "conversations",
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("purpose", sa.Text, nullable=False),
        sa.Column("title", sa.Text),
        sa.Column("opening", sa.Text),
        sa.Column("source_id", sa.Text),
        sa.Column("root_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("active_at", sa.DateTime(timezone=True)),
        sa.Column("activity", sa.BigInteger),
        sa.Column("stream_cursor", sa.Text),
        sa.Index("conversations_by_activity", "tenant", "owner", "purpose", "activity"),
    )
    _create(
        "shown",
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("opens", sa.Text),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("frames", sa.Text, nullable=False),
        sa.Index("shown_by_topic", "tenant", "conversation_id", "topic"),
    )
    _create(
        "searchable",
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("piece", sa.Integer, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        # Postgres skips whatever looks like an HTML tag.
        sa.Column("words", TSVECTOR, sa.Computed("to_tsvector('english', replace(text, '<', ' '))", persisted=True)),
        sa.Index("searchable_by_word", "words", postgresql_using="gin"),
    )
    _create(
        "approvals",
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("call_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("arguments", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    )


def _create(name: str, *parts: Any) -> None:
    op.create_table(name, *(sa.Column(key, sa.Text, primary_key=True) for key in ("tenant", "conversation_id")), *parts)
