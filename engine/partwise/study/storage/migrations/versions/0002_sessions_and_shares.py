"""Withdrawal codes, handing over, lasting sign-ins, shares of the evidence, and studies of usefulness."""

import hashlib
import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("items", sa.Column("shares", sa.JSON))
    op.add_column("items", sa.Column("guesses", sa.JSON))
    op.add_column("items", sa.Column("truth", sa.Text))
    op.add_column("participants", sa.Column("withdrawal_code", sa.Text))
    op.add_column("participants", sa.Column("handed_over", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_table(
        "examples",
        sa.Column("study_id", sa.Integer, sa.ForeignKey("studies.id"), primary_key=True),
        sa.Column("item", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("jpeg", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("expires_at", sa.Double, nullable=False),
    )
    _give_codes_and_forget_withdrawn_links()


def _give_codes_and_forget_withdrawn_links() -> None:
    connection = op.get_bind()
    people = sa.table("participants", *map(sa.column, ("id", "token", "withdrawn", "withdrawal_code")))
    for person in connection.execute(people.select()).all():
        if person.withdrawn:
            change = {"token": hashlib.sha256(person.token.encode()).hexdigest()}
        else:
            change = {"withdrawal_code": "".join(secrets.choice("23456789ABCDEFGHJKMNPQRSTVWXYZ") for _ in range(12))}
        connection.execute(people.update().where(people.c.id == person.id).values(change))
