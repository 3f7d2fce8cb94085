"""Each concept's margin against the runner-up."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("items", sa.Column("margins", sa.JSON))
    op.add_column("items", sa.Column("rival", sa.Text))
