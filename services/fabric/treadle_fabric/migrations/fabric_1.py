"""The catalog."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "fabric_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "catalog_entries",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("filename", sa.Text, nullable=False),
        sa.Column("conversation_id", sa.Text),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("table_name", sa.Text),
        sa.Column("table", JSONB),
        sa.Column("other_ids", JSONB, nullable=False, server_default="[]"),
        sa.Column("error", sa.Text),
        sa.Column("entry_type", sa.Text, nullable=False, server_default="upload"),
        sa.Column("lineage", JSONB),
        sa.Column("snapshot", JSONB),
        sa.Index("catalog_entries_by_age", "tenant", "owner", "position"),
        sa.Index("catalog_entries_by_name", "tenant", "owner", "table_name", "position"),
    )
