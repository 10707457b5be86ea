"""Who has which schedules."""

import sqlalchemy as sa
from alembic import op

revision = "schedules_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("position", sa.BigInteger),
        sa.Column("live", sa.Boolean, nullable=False),
        sa.Index("schedules_by_age", "tenant", "owner", "position", postgresql_where=sa.text("live")),
    )
