"""The secret that signs links to files."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "links_1"
down_revision = None


def upgrade() -> None:
    table = op.create_table("link_secret", sa.Column("secret", sa.Text, primary_key=True))
    op.bulk_insert(table, [{"secret": secrets.token_hex(32)}])
