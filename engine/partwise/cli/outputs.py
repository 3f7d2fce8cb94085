"""The file that a command was asked to write."""

import os
import tempfile
from pathlib import Path

from partwise.disk.files import write_whole
from partwise.errors import PartwiseError


def destination(path: Path) -> Path:
    """Fails now, and not after a thousand photos, if it could not be written."""
    from partwise.images import SUFFIXES

    path = Path(os.path.expanduser(path))  # noqa: PTH111  # Path's own raises on a name such as ~draft.csv
    if path.is_dir():
        raise PartwiseError(f"{path} is a folder: give a file's name.")
    if path.is_file() and path.suffix[1:].lower() in SUFFIXES:  # as in `explain --csv *.jpg`
        raise PartwiseError(f"{path} is a photo, and would be overwritten: give a name for the table.")
    if not _is_stream(path):
        try:
            tempfile.TemporaryFile(dir=next(above for above in path.resolve().parents if above.exists())).close()
        except OSError as error:
            raise _unwritable(path, error) from error
    return path


def save(path: Path, contents: bytes) -> None:
    try:
        if _is_stream(path):
            path.write_bytes(contents)
        else:
            write_whole(path.resolve(), contents)
    except OSError as error:
        raise _unwritable(path, error) from error


def _is_stream(path: Path) -> bool:
    """Such as a pipe, which must be written to, never replaced."""
    return path.exists() and not path.is_file()


def _unwritable(path: Path, error: OSError) -> PartwiseError:
    return PartwiseError(f"{path} cannot be written: {error.strerror}.")
