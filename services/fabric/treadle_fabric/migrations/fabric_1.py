"""The catalog."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "fabric_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "catalog_entries",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("changed_position", sa.BigInteger, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("entry_type", "name", "status", "owner")),
        sa.Column("shared", sa.Boolean, nullable=False, server_default="false"),
        sa.Column("durable", sa.Boolean, nullable=False),
        sa.Column("conversation_id", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("removed_at", sa.DateTime(timezone=True)),
        sa.Column("sources", ARRAY(sa.Text), nullable=False, server_default="{}"),
        sa.Column("columns", JSONB),
        sa.Column("intelligence", JSONB),
        sa.Column("details", JSONB, nullable=False, server_default="{}"),
        sa.Index("catalog_entries_by_age", "tenant", "owner", "position"),
        sa.Index("catalog_entries_by_name", "tenant", "name"),
        sa.Index("catalog_entries_by_change", "tenant", "changed_position"),
        sa.Index("catalog_entries_by_source", "sources", postgresql_using="gin"),
        sa.Index("catalog_entries_passing", "tenant", postgresql_where=sa.text("NOT durable AND removed_at IS NULL")),
    )
    op.create_table(
        "erased_conversations",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("conversation_id", sa.Text, primary_key=True),
    )
