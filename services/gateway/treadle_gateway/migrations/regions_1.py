"""A user's region, as each of their keys was given it."""

import sqlalchemy as sa
from alembic import op

revision = "regions_1"
down_revision = "gateway_1"


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("region", sa.Text))
    op.create_index("api_keys_by_user", "api_keys", ["tenant", "user_id"])
