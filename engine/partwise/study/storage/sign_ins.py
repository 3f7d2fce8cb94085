"""Which browsers have given the researcher's password. Kept in the database, so that signing out is final."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from partwise.study.storage.database import Database
from partwise.study.storage.password import IS_PASSWORD
from partwise.study.storage.schema import sign_ins, studies
from partwise.study.storage.studies import Status
from partwise.study.storage.tokens import digest, new_token

LIFETIME_SECONDS = 12 * 3600

_STANDING = sa.select(
    sa.exists().where(IS_PASSWORD),
    sa.exists().where(sign_ins.c.digest == sa.bindparam("digest"), sign_ins.c.expires_at > sa.bindparam("now")),
    sa.exists().where(studies.c.status == Status.OPEN),
)


class Standing(NamedTuple):
    has_password: bool
    signed_in: bool
    study_open: bool


def begin(database: Database) -> str:
    """Returns the token that proves it."""
    token, now = new_token(), time.time()
    with database.write() as connection:
        connection.execute(sign_ins.delete().where(sign_ins.c.expires_at <= now))
        connection.execute(sign_ins.insert().values(digest=digest(token), expires_at=now + LIFETIME_SECONDS))
    return token


def standing(database: Database, token: str) -> Standing:
    """All that the database knows about what the holder of this token may see, in one query."""
    with database.read() as connection:
        return Standing(*map(bool, connection.execute(_STANDING, {"digest": digest(token), "now": time.time()}).one()))


def end(database: Database, token: str) -> None:
    with database.write() as connection:
        connection.execute(sign_ins.delete().where(sign_ins.c.digest == digest(token)))
