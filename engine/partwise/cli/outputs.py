"""The files that a command was asked to write. Only a finished run replaces one, and only if it is as it was written.

A table has no room for a checksum, so each output's is noted in the user's data folder.
"""

import contextlib
import hashlib
import itertools
import os
import tempfile
from pathlib import Path
from typing import Literal

from partwise.disk.files import check_writable, on_os_error, patiently, write_whole
from partwise.disk.folders import user_folder
from partwise.disk.tables import written_by
from partwise.errors import PartwiseError
from partwise.images import SUFFIXES


def destination(path: Path, kind: Literal["table", "report", "file"], command: str) -> Path:
    """Fails now, and not after a thousand photos, if `command` could not write that kind of output there."""
    path = Path(os.path.expanduser(path))  # noqa: PTH111  # Path's own raises on a name such as ~draft.csv
    with on_os_error(f"{path} cannot be written"):
        if path.is_dir():
            raise PartwiseError(f"{path} is a folder: give a file's name.")
        if path.is_file() or not path.exists():
            check_writable(path.resolve().parent)
    writer = command if kind == "table" else None  # only a table tells which command wrote it
    if holds_something(path) and (_is_the_users(path) or written_by(path) != writer):  # as in `--report *.jpg`
        expected = f"a {kind} as `partwise {command}` wrote it"
        raise PartwiseError(f"{path} is not {expected}, and would be overwritten: give another name.")
    return path


def save(path: Path, contents: bytes, finished: bool = True) -> Path:
    """Returns where it went: beside `path`, if the run is not `finished` or that file has been edited meanwhile."""
    with on_os_error(f"{path} cannot be written"):
        if path.exists() and not path.is_file():  # such as a pipe, which must be written to, never replaced
            path.write_bytes(contents)
            return path
        if not finished or _is_the_users(path):
            path = _beside(path, "new" if finished else "partial")
        write_whole(path.resolve(), contents)
    with contextlib.suppress(OSError):  # then the next run asks for another name
        write_whole(_note(hashlib.sha256(contents).hexdigest()), b"", durable=False)
    return path


def save_table(path: Path, contents: bytes, finished: bool = True) -> Path:
    """A table may have taken hours, so if its disk has filled up meanwhile, it is kept among the temporary files."""
    try:
        return save(path, contents, finished)
    except PartwiseError as error:
        try:
            spare = Path(tempfile.mkdtemp(prefix="partwise-"), path.name)
            write_whole(spare, contents)
        except OSError:
            raise error from None
        raise PartwiseError(f"{error} The table is in {spare} instead.") from error


def replace(path: Path, waiting: Path) -> None:
    """Puts what was saved beside `path` in its place, now that the run has finished."""
    patiently(lambda: waiting.replace(_beside(path, "new") if _is_the_users(path) else path.resolve()))


def holds_something(path: Path) -> bool:
    """An empty file may have been made for the purpose, unless it is named as a photo."""
    return path.is_file() and (path.stat().st_size > 0 or path.suffix[1:].lower() in SUFFIXES)


def _is_the_users(path: Path) -> bool:
    if not holds_something(path):
        return False
    with path.open("rb") as stream:
        return not _note(hashlib.file_digest(stream, "sha256").hexdigest()).exists()


def _note(checksum: str) -> Path:
    return user_folder() / "outputs" / checksum


def _beside(path: Path, word: str) -> Path:
    """A free name, such as out.partial.csv, or else out.partial-2.csv."""
    words = itertools.chain([word], (f"{word}-{number}" for number in itertools.count(2)))
    return next(name for each in words if not os.path.lexists(name := path.with_stem(f"{path.stem}.{each}")))
