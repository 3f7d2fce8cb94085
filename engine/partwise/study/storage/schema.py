"""The tables. A new one, or a new column, needs a new REVISION; `upgrade` then adds it to stored databases."""

from typing import Any

import sqlalchemy as sa

from partwise.study.design import PARTS, UNEXPLAINED
from partwise.study.storage.location import StorageError
from partwise.study.storage.tokens import digest, new_code

REVISION = "0004"

metadata = sa.MetaData()

version = sa.Table("alembic_version", metadata, sa.Column("version_num", sa.String(32), primary_key=True))

settings = sa.Table(
    "settings",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),  # of the token in the researcher's cookie
    sa.Column("expires_at", sa.Double, nullable=False),
)

studies = sa.Table(
    "studies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("token", sa.Text, nullable=False, unique=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("protocol", sa.JSON, nullable=False),
    sa.Column("arrivals", sa.Integer, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),  # all times are seconds since 1970, in UTC
)

items = sa.Table(
    "items",
    metadata,
    sa.Column("study_id", sa.ForeignKey("studies.id"), primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("weights", sa.JSON, nullable=False),
    sa.Column("shares", sa.JSON(none_as_null=True)),
    sa.Column("guesses", sa.JSON(none_as_null=True)),
    sa.Column("truth", sa.Text),
    sa.Column("margins", sa.JSON(none_as_null=True)),
    sa.Column("rival", sa.Text),
)


def _per_item(name: str, key: sa.Column[Any], value: sa.Column[Any]) -> sa.Table:
    study = sa.Column[int]("study_id", sa.ForeignKey("studies.id"))
    keys = sa.PrimaryKeyConstraint("study_id", "item", key.name)
    return sa.Table(name, metadata, study, sa.Column("item", sa.Integer), key, value, keys)


# The whole photo has an empty concept.
pictures = _per_item("pictures", sa.Column("concept", sa.Text), sa.Column("jpeg", sa.LargeBinary, nullable=False))
examples = _per_item("examples", sa.Column("number", sa.Integer), sa.Column("jpeg", sa.LargeBinary, nullable=False))
panels = _per_item("panels", sa.Column("arm", sa.Text), sa.Column("content", sa.JSON, nullable=False))

FROZEN = (items, pictures, examples, panels)

participants = sa.Table(
    "participants",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("study_id", sa.ForeignKey("studies.id"), nullable=False),
    sa.Column("arrival", sa.Integer, nullable=False),
    sa.Column("token", sa.Text, nullable=False, unique=True),  # only its digest, once the session has ended
    sa.Column("position", sa.Integer, nullable=False),  # of the first step without an answer
    sa.Column("length", sa.Integer, nullable=False),
    sa.Column("withdrawn", sa.Boolean, nullable=False),
    sa.Column("excluded", sa.Boolean),  # the researcher's decision; without one, the checks decide
    sa.Column("prolific", sa.JSON(none_as_null=True)),
    sa.Column("prolific_digest", sa.Text),  # outlives a withdrawal, so that nobody takes part twice
    sa.Column("active_at", sa.Double, nullable=False),
    sa.Column("withdrawal_code", sa.Text),  # never in an address, so it stays secret on a shared computer
    sa.Column("handed_over", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.UniqueConstraint("study_id", "arrival"),
    sa.UniqueConstraint("study_id", "prolific_digest"),
)

# What a withdrawal leaves in a participant's row.
WITHDRAWN = dict.fromkeys(("prolific", "excluded", "withdrawal_code")) | {
    "withdrawn": True,
    "position": 0,
    "active_at": 0,
}

steps = sa.Table(
    "steps",
    metadata,
    sa.Column("participant_id", sa.ForeignKey("participants.id"), primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("task", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("item", sa.Integer, nullable=False),
    sa.Column("concepts", sa.JSON, nullable=False),
    sa.Column("weights", sa.JSON, nullable=False),
    sa.Column("shuffled", sa.Boolean, nullable=False),
    sa.Column("expected", sa.JSON(none_as_null=True)),
    sa.Column("answer", sa.JSON(none_as_null=True)),
    sa.Column("seconds", sa.Double),  # null until answered
    sa.Column("arm", sa.Text),
)


def revision(connection: sa.Connection) -> str | None:
    """None for an empty database."""
    found = connection.scalar(version.select()) if sa.inspect(connection).has_table(version.name) else None
    if found is not None and found > REVISION:
        raise StorageError(
            f"The study database has schema {found}, from a newer Partwise; this one knows up to {REVISION}. "
            "Upgrade Partwise to use it."
        )
    return found


def upgrade(connection: sa.Connection, old: str | None) -> None:
    """From no tables, or those of any earlier release. A release only ever adds tables and columns."""
    metadata.create_all(connection)
    for table in metadata.sorted_tables:
        present = {column["name"] for column in sa.inspect(connection).get_columns(table.name)}
        for column in table.c:
            if column.name not in present:
                definition = sa.schema.CreateColumn(column).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {table.name} ADD COLUMN {definition}")
    if old == "0001":  # it had no withdrawal codes, and kept the links of those who withdrew
        for person in connection.execute(participants.select()).all():
            change = {"token": digest(person.token)} if person.withdrawn else {"withdrawal_code": new_code()}
            connection.execute(participants.update().where(participants.c.id == person.id).values(change))
    if old in ("0002", "0003"):  # a verdict came with its parts or without
        arm = sa.case((sa.func.json_array_length(steps.c.concepts) > 0, PARTS), else_=UNEXPLAINED)
        connection.execute(steps.update().where(steps.c.task == "judge").values(arm=arm))
    connection.execute(version.delete())
    connection.execute(version.insert().values(version_num=REVISION))
