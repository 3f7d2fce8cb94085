"""Which database holds the studies. Asking costs no import of SQLAlchemy, and creates nothing."""

import os
from pathlib import Path

from partwise.disk.folders import user_folder
from partwise.errors import PartwiseError

URL_VARIABLE = "PARTWISE_DATABASE_URL"


class StorageError(PartwiseError):
    """The database cannot be used just now. The cause is for the researcher, not for participants."""


def location() -> str | Path:
    """A database URL, or the path of the SQLite file."""
    return os.environ.get(URL_VARIABLE) or user_folder() / "studies.sqlite"


def may_hold_studies() -> bool:
    place = location()
    return isinstance(place, str) or place.exists()
