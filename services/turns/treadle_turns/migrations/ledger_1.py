"""The usage ledger."""

import sqlalchemy as sa
from alembic import op

revision = "ledger_1"
down_revision = None


def upgrade() -> None:
    tokens = ("input_tokens", "output_tokens", "cached_tokens", "reasoning_tokens")
    op.create_table(
        "usage_totals",
        *(
            sa.Column(name, sa.Text, primary_key=True)
            for name in ("tenant", "conversation_id", "user", "agent", "model")
        ),
        sa.Column("day", sa.Date, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("calls", "unpriced_calls", "estimated_calls")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in tokens),
        sa.Column("cost_usd", sa.Numeric, nullable=False),
        sa.Index("usage_totals_by_day", "tenant", "day"),
        sa.Index("usage_totals_by_user", "tenant", "user", "day"),
    )
    op.create_table(
        "usage_charges",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("call", sa.Text, primary_key=True),
        sa.Column("turn_id", sa.Text, nullable=False),
        sa.Column("cost_usd", sa.Numeric, nullable=False),
        sa.Index("usage_charges_by_turn", "tenant", "turn_id"),
    )
    op.create_table(
        "usage_alerts",
        sa.Column("tenant", sa.Text, primary_key=True),
        sa.Column("meter", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("mark", sa.Text, primary_key=True),
    )
