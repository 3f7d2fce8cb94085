"""The researcher's password, kept in the database so that all servers share it."""

import hashlib
import hmac
import secrets
import unicodedata

import sqlalchemy as sa

from partwise.errors import PartwiseError
from partwise.study.storage.database import Database
from partwise.study.storage.schema import settings, sign_ins

MIN_LENGTH = 10
SCHEME = "scrypt-1"
IS_PASSWORD = settings.c.name == "password"


def stored_hash(database: Database) -> str | None:
    with database.read() as connection:
        return connection.scalar(sa.select(settings.c.value).where(IS_PASSWORD))


def set_password(database: Database, password: str) -> None:
    """Signs everyone out."""
    if len(password) < MIN_LENGTH:
        raise PartwiseError(f"The password needs at least {MIN_LENGTH} characters.")
    hashed = _hash(password, secrets.token_hex(16))
    with database.write() as connection:
        connection.execute(settings.delete().where(IS_PASSWORD))
        connection.execute(settings.insert().values(name="password", value=hashed))
        connection.execute(sign_ins.delete())


def matches(password: str, hashed: str) -> bool:
    return hmac.compare_digest(_hash(password, salt=hashed.split("$")[1]), hashed)


def _hash(password: str, salt: str) -> str:
    secret = unicodedata.normalize("NFKC", password).encode(errors="backslashreplace")
    return f"{SCHEME}${salt}${hashlib.scrypt(secret, salt=salt.encode(), n=2**14, r=8, p=5).hex()}"
