"""The blob collector's schedule, and what it is waiting to delete."""

import sqlalchemy as sa
from alembic import op

revision = "runtime_collection"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "collections",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_table(
        "condemned",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("since", sa.DateTime(timezone=True), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
    )
