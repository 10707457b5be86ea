"""Dreams' reports, and what dreams conclude: edges, kits and patterns."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "dream_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "dreams",
        *_key("id"),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("report", JSONB, nullable=False),
        sa.Index("dreams_by_age", "tenant", "position"),
    )
    op.create_table(
        "edges",
        *_key("first", "second", "type", "audience"),
        sa.Column("strength", sa.Double, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True)),
        sa.Column("stale_at", sa.DateTime(timezone=True)),
        sa.Column("join_keys", JSONB, nullable=False),
        sa.Index("edges_by_second", "tenant", "second"),
        sa.Index("edges_by_audience", "tenant", "audience", "stale_at"),
    )
    op.create_table("graphs", *_key("audience"), *_texts("basis"), sa.Column("until", sa.BigInteger, nullable=False))
    op.create_table(
        "kits",
        *_key("id"),
        *_texts("owner", "name", "origin"),
        sa.Column("pinned", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("deleted_at", sa.DateTime(timezone=True)),
        sa.Index("kits_by_owner", "tenant", "owner"),
    )
    op.create_table(
        "kit_memberships",
        *_key("kit_id", "dataset_id"),
        *_texts("reason", "added_by"),
        sa.Column("removed_by", sa.Text),
        sa.Column("deleted_at", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "patterns",
        *_key("conversation_id", "id"),
        *_texts("kind", "text", "call_id"),
        sa.Column("audience", sa.Text),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Index("patterns_by_id", "tenant", "id", "at"),
    )


def _key(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, primary_key=True) for name in ("tenant", *names)]


def _texts(*names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in names]
