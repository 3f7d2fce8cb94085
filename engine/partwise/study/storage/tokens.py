"""The secrets in links and cookies, and the shorter ones that people write down."""

import hashlib
import re
import secrets
import textwrap

from partwise.disk.tables import fold

CODE_LETTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # none that looks like another
CODE_LENGTH = 12


def new_token() -> str:
    return secrets.token_hex(16)


def is_token(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{32}", text) is not None


def digest(secret: str) -> str:
    """Recognises a secret that is not kept. It is too long to pass for a token."""
    return hashlib.sha256(secret.encode(errors="backslashreplace")).hexdigest()


def new_code() -> str:
    return "".join(secrets.choice(CODE_LETTERS) for _ in range(CODE_LENGTH))


def written_code(code: str) -> str:
    return "-".join(textwrap.wrap(code, 4))


def typed_code(text: str) -> str:
    """In any letter case, with any dashes or spaces."""
    return re.sub("[^0-9A-Z]", "", fold(text).upper())
