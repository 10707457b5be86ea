"""The files that tools made."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "files_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "files",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("media_type", sa.Text, nullable=False),
        sa.Column("file", JSONB, nullable=False),
        sa.Index("files_by_age", "tenant", "owner", "position"),
    )
