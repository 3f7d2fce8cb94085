"""From no tables, or those of any earlier release, to today's. A release only ever adds tables and columns."""

import sqlalchemy as sa

from partwise.study.design import PARTS, UNEXPLAINED
from partwise.study.storage.location import StorageError
from partwise.study.storage.schema import REVISION, metadata, participants, steps, version
from partwise.study.storage.tokens import digest, new_code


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
