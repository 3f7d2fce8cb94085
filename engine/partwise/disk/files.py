"""Writing a file so that a kill or a full disk leaves the old one whole, on every system."""

import contextlib
import hashlib
import os
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from filelock import FileLock

from partwise.errors import PartwiseError

Result = TypeVar("Result")

_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2)  # seconds


@contextlib.contextmanager
def on_os_error(problem: str, kind: type[PartwiseError] = PartwiseError, advice: str = "") -> Iterator[None]:
    """Raises a sentence instead: the problem, the system's cause, such as a full disk, and any advice."""
    try:
        yield
    except OSError as error:
        raise kind(f"{problem}: {error.strerror}. {advice}".rstrip()) from error


def write_whole(path: Path, contents: bytes, durable: bool = True) -> None:
    """A `durable` file survives a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:48]}.{secrets.token_hex(4)}")
    try:
        with draft.open("wb") as stream:
            stream.write(contents)
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        patiently(lambda: draft.replace(path))
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def patiently(action: Callable[[], Result]) -> Result:
    """Windows refuses to rename a file that is being read, and to read one that is being renamed. That soon passes."""
    for pause in _PAUSES:
        try:
            return action()
        except PermissionError:
            time.sleep(pause)
    return action()


def check_writable(folder: Path) -> None:
    """Raises `OSError` unless files can be made in the folder, or in its nearest parent if it is yet to be made.

    Call it before `tempfile`, which on Windows takes a refusal for a clash of names, and tries two billion more.
    """
    home = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    trial = home / f".partwise-{secrets.token_hex(8)}"
    trial.touch(exist_ok=False)
    trial.unlink()


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder that is removed afterwards. What is made in it can be moved into `parent` at one stroke."""
    parent.mkdir(parents=True, exist_ok=True)
    check_writable(parent)
    with tempfile.TemporaryDirectory(prefix=".partwise-", dir=parent, ignore_cleanup_errors=True) as scratch:
        yield Path(scratch)


def lock_for(path: Path) -> FileLock:
    """A lock on `path` among this user's processes. It leaves no file in the user's folders."""
    name = hashlib.sha256(os.fsencode(Path.home()) + b"\0" + os.fsencode(path.resolve())).hexdigest()[:24]
    return FileLock(Path(tempfile.gettempdir()) / f"partwise-{name}.lock")
