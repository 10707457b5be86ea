"""Searchable text and its vectors."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from pgvector.sqlalchemy import HALFVEC
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision = "index_1"
down_revision = None

_SHORT_BACKLOG = {"gin_pending_list_limit": 256}  # In kB. Each word of a query reads all of it.


def upgrade() -> None:
    # The extension is the whole database's: other prefixes may be making it too, and it must outlive this schema.
    op.execute("SELECT pg_advisory_xact_lock(hashtext('pgvector'))")
    op.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
    op.create_table(
        "index_models",
        sa.Column("id", sa.Integer, sa.Identity(), primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Text) for name in ("url", "secret", "error")),
        sa.Column("dimensions", sa.Integer),
    )
    op.create_table(
        "index_items",
        sa.Column("key", sa.Uuid, primary_key=True),
        *_scope(),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("data", JSONB, nullable=False),
        sa.Index("index_items_by_corpus", "tenant", "corpus"),
    )
    op.create_table(
        "index_passages",
        sa.Column("key", sa.Uuid, primary_key=True),
        sa.Column("item", sa.Uuid, sa.ForeignKey("index_items.key", ondelete="CASCADE"), nullable=False, index=True),
        *_scope(),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("locator", JSONB, nullable=False),
        sa.Column("words", ARRAY(sa.BigInteger), nullable=False),
        sa.Index("index_passages_by_word", "words", postgresql_using="gin", postgresql_with=_SHORT_BACKLOG),
    )
    op.create_table(
        "index_vectors",
        sa.Column("passage", sa.Uuid, sa.ForeignKey("index_passages.key", ondelete="CASCADE"), primary_key=True),
        sa.Column("model", sa.Integer, primary_key=True),
        sa.Column("item", sa.Uuid, nullable=False),
        *_scope(),
        sa.Column("serial", sa.BigInteger, sa.Identity()),
        sa.Column("pending", sa.Boolean, nullable=False, server_default="true"),
        sa.Column("vector", HALFVEC),
        sa.Index("index_vectors_by_scope", "model", "tenant", "corpus", "audience"),
        sa.Index("index_vectors_pending", "model", "tenant", "corpus", "serial", postgresql_where=sa.text("pending")),
    )


def _scope() -> list[sa.Column[Any]]:
    return [sa.Column(name, sa.Text, nullable=False) for name in ("tenant", "corpus", "audience")]
