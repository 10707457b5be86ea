"""Routing rules."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "routing_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "routing_rules",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("level", "name", "status")),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("rule", JSONB, nullable=False),
        sa.Column("opted_out", ARRAY(sa.Text), nullable=False),
        sa.Index("routing_rules_by_scope", "tenant", "level", "name"),
    )
