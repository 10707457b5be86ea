"""Which sources each tenant has."""

import sqlalchemy as sa
from alembic import op

revision = "sources_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sources",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
    )
