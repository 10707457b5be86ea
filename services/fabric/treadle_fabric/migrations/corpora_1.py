"""Corpora, their documents, and the sources that they document."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "corpora_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "corpora",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("tenant", "id")),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "owner")),
        sa.Column("shared", sa.Boolean, nullable=False, server_default="false"),
    )
    op.create_table(
        "documents",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("tenant", "id")),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("corpus_id", "filename", "owner")),
        *(sa.Column(name, JSONB) for name in ("contents", "error")),
        sa.Index("documents_by_age", "tenant", "corpus_id", "position"),
    )
    op.create_table(
        "documented_sources",
        *(sa.Column(name, sa.Text, primary_key=True) for name in ("tenant", "id")),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "corpus_id")),
    )
