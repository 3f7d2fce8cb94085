"""The files that a command was asked to write. None replaces a file other than an earlier output of its own kind."""

import os
import re
import tempfile
from pathlib import Path

from partwise.disk.files import check_writable, write_whole
from partwise.disk.tables import written_by
from partwise.errors import PartwiseError

# The first releases' reports name no generator.
_REPORT_MARK = re.compile(rb'<meta name="generator" content="Partwise">|<small>Checkpoint [0-9a-f]{12}\. ')


def table_destination(path: Path, command: str) -> Path:
    """Fails now, and not after a thousand photos, if `command` could not write its table there."""
    path = _writable(path)
    if _holds_something(path) and written_by(path) != command:
        raise _taken(path, f"a table from `partwise {command}`")
    return path


def report_destination(path: Path) -> Path:
    path = _writable(path)
    if _holds_something(path) and not _is_report(path):  # as in `explain --report *.jpg`
        raise _taken(path, "a report from `partwise explain`")
    return path


def save(path: Path, contents: bytes) -> None:
    try:
        if _is_stream(path):
            path.write_bytes(contents)
        else:
            write_whole(path.resolve(), contents)
    except OSError as error:
        raise _unwritable(path, error) from error


def save_table(path: Path, contents: bytes) -> None:
    """A table may have taken hours, so if its disk has filled up meanwhile, it is kept among the temporary files."""
    try:
        save(path, contents)
    except PartwiseError as error:
        try:
            spare = Path(tempfile.mkdtemp(prefix="partwise-"), path.name)
            write_whole(spare, contents)
        except OSError:
            raise error from None
        raise PartwiseError(f"{error} The table is in {spare} instead.") from error


def _writable(path: Path) -> Path:
    path = Path(os.path.expanduser(path))  # noqa: PTH111  # Path's own raises on a name such as ~draft.csv
    try:
        if path.is_dir():
            raise PartwiseError(f"{path} is a folder: give a file's name.")
        if not _is_stream(path):
            check_writable(path.resolve().parent)
    except OSError as error:
        raise _unwritable(path, error) from error
    return path


def _holds_something(path: Path) -> bool:
    """An empty file may have been made for the purpose, unless it is named as a photo."""
    from partwise.images import SUFFIXES

    return path.is_file() and (path.stat().st_size > 0 or path.suffix[1:].lower() in SUFFIXES)


def _is_report(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(15).lower() == b"<!doctype html>" and bool(_REPORT_MARK.search(stream.read()))


def _is_stream(path: Path) -> bool:
    """Such as a pipe, which must be written to, never replaced."""
    return path.exists() and not path.is_file()


def _taken(path: Path, kind: str) -> PartwiseError:
    return PartwiseError(f"{path} is not {kind}, and would be overwritten: give another name.")


def _unwritable(path: Path, error: OSError) -> PartwiseError:
    return PartwiseError(f"{path} cannot be written: {error.strerror}.")
