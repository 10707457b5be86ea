"""Jobs."""

import sqlalchemy as sa
from alembic import op

revision = "jobs_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        *(sa.Column(key, sa.Text, primary_key=True) for key in ("tenant", "conversation_id", "call_id")),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("alone", sa.Boolean, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("progress", sa.Text),
        sa.Column("submitted_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.Column("result_position", sa.BigInteger),
        sa.Index("jobs_by_position", "tenant", "owner", "position"),
        sa.Index("jobs_to_expire", "finished_at", postgresql_where=sa.text("alone")),
    )
