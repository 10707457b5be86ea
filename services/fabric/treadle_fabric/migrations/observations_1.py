"""Observations, their evidence, and what is on its way to them."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "observations_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "observations",
        *_texts("tenant", "id", primary_key=True),
        *_texts("user", "key", "category", "text", nullable=False),
        sa.Column("failure_mode", sa.Text),
        sa.Column("confidence", sa.Float, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Index("observations_by_user", "tenant", "user", "position"),
    )
    op.create_table(
        "observation_evidence",
        *_texts("tenant", "observation_id", "thread", primary_key=True),
        sa.Column("sequence", sa.BigInteger, primary_key=True),
        *_texts("user", "key", nullable=False),
        sa.Column("at", sa.DateTime(timezone=True)),
        sa.Column("text", sa.Text),
        sa.Index("observation_evidence_by_thread", "tenant", "thread"),
    )
    op.create_table(
        "sightings",
        sa.Column("id", sa.BigInteger, sa.Identity(), primary_key=True),
        *_texts("tenant", "user", "conversation_id", nullable=False),
        sa.Column("sighting", JSONB, nullable=False),
        sa.Index("sightings_by_user", "tenant", "user"),
    )
    op.create_table(
        "erasures",
        *_texts("tenant", "conversation_id", primary_key=True),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("pending", sa.Boolean, nullable=False, server_default="true"),
        sa.Index("erasures_pending", "tenant", "user", postgresql_where=sa.text("pending")),
    )


def _texts(*names: str, **options: Any) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, **options) for name in names]
