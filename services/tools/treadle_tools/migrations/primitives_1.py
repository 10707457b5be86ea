"""Which primitives each tenant has."""

import sqlalchemy as sa
from alembic import op

revision = "primitives_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "primitives",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
    )
