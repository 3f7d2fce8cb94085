"""Which browsers have given the researcher's password. Kept in the database, so that signing out is final."""

import time

import sqlalchemy as sa

from partwise.study.storage.database import Database
from partwise.study.storage.schema import sign_ins
from partwise.study.storage.tokens import digest, new_token

LIFETIME_SECONDS = 12 * 3600


def begin(database: Database) -> str:
    """Returns the token that proves it."""
    token, now = new_token(), time.time()
    with database.write() as connection:
        connection.execute(sign_ins.delete().where(sign_ins.c.expires_at <= now))
        connection.execute(sign_ins.insert().values(digest=digest(token), expires_at=now + LIFETIME_SECONDS))
    return token


def is_current(database: Database, token: str) -> bool:
    with database.read() as connection:
        current = sa.exists().where(sign_ins.c.digest == digest(token), sign_ins.c.expires_at > time.time())
        return bool(connection.scalar(sa.select(current)))


def end(database: Database, token: str) -> None:
    with database.write() as connection:
        connection.execute(sign_ins.delete().where(sign_ins.c.digest == digest(token)))
