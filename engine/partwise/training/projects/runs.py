"""The one run on the project's photos: asking for it, watching it, and ending it.

The page writes the `Request`. The training process, which holds a lock for as long as it lives, writes the rest.
"""

import contextlib
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import Field

from partwise.charts.sheet import redraw_key
from partwise.checkpoint import library
from partwise.checkpoint.card import CARD, read_card
from partwise.checkpoint.names import checked_names, rename
from partwise.disk.locks import lock_for
from partwise.errors import PartwiseError
from partwise.training.projects import project
from partwise.training.projects.records import Record

RECIPE = "quick"
STOP_SECONDS = 30

_child: subprocess.Popen[bytes] | None = None  # the training process, if this process started it
_starting = threading.Lock()


class Request(Record):
    token: str
    concepts: int
    whole: bool = False  # all of each image goes to the experts, as textures and scenes need
    names: dict[int, str] = Field(default_factory=dict)  # what the user has typed, by concept
    accepted: bool = False  # the user is content with the parts, so the model goes to the library when it is ready


class Status(Record):
    stage: str = "Starting"
    share: float = 0
    seconds_left: float | None = None
    error: str | None = None


class Parts(Record):
    """What seeding found."""

    names: list[str]
    pictures: list[str]  # data URLs of painted photos
    warnings: list[str]
    has_objects: bool  # if not, the experts would have nothing to read


def folder() -> Path:
    return project.home() / "run"


def results(asked: Request) -> Path:
    """All that was made for one choice of parts, so that going back to it costs nothing."""
    return folder() / f"{asked.concepts}-{'whole' if asked.whole else 'object'}"


def request() -> Request | None:
    return Request.read(folder() / "request.json")


def status(asked: Request) -> Status:
    return Status.read(results(asked) / "status.json") or Status()


def parts(asked: Request) -> Parts | None:
    return Parts.read(results(asked) / "parts.json")


def model(asked: Request) -> Path:
    return results(asked) / "model"


def is_trained(asked: Request) -> bool:
    return (model(asked) / CARD).is_file()


def process_lock() -> FileLock:
    return lock_for(folder() / "process")


def start(concepts: int) -> None:
    with lock_for(folder()):
        if request() is None:  # else another tab was first
            shutil.rmtree(folder(), ignore_errors=True)
            Request(token=secrets.token_hex(8), concepts=concepts).write(folder() / "request.json")
    carry_on()


def ask_for(concepts: int, whole: bool) -> None:
    with _editing() as asked:
        asked.concepts, asked.whole, asked.names, asked.accepted = concepts, whole, {}, False


def name_part(concept: int, name: str) -> None:
    with _editing() as asked:
        asked.names[concept] = name


def accept() -> None:
    with _editing() as asked:
        _names(asked)
        asked.accepted = True


def try_again() -> None:
    if asked := request():
        (results(asked) / "status.json").unlink(missing_ok=True)


def carry_on() -> None:
    """Does what is due: hands a finished model to the library, or sees that a process works on it."""
    global _child
    with _starting:
        code = _child.poll() if _child else 0
        if code is not None:
            _child = None
        if (asked := request()) is None:
            return
        if is_trained(asked):
            deliver()
        elif code is None or status(asked).error or _is_running():
            return
        elif code:
            cause = "was killed, perhaps for want of memory" if code < 0 else "failed: the server's log has the cause"
            Status(error=f"The training process {cause}.").write(results(asked) / "status.json")
        else:
            command = [sys.executable, "-P", "-m", "partwise.training.projects.process"]
            _child = subprocess.Popen(command, stdin=subprocess.DEVNULL)


def deliver() -> None:
    """Once the model is both trained and accepted, it takes its names and joins the library, and the run is over."""
    with lock_for(folder()):
        if (asked := request()) is None or not (asked.accepted and is_trained(asked)):
            return
        names, card = _names(asked), read_card(model(asked))
        if names != card.concepts:
            redraw_key(model(asked), rename(model(asked), names, card.nodes).concepts)
        kept = library.keep(model(asked))
        with project.editing(photos_change=False) as gathered:
            gathered.trained = asked.token, kept.name
        (folder() / "request.json").unlink()
        shutil.rmtree(folder(), ignore_errors=True)


def stop() -> None:
    """Ends the process, which leaves when its request goes, and removes all that it made."""
    with lock_for(folder()):
        (folder() / "request.json").unlink(missing_ok=True)
    try:
        with process_lock().acquire(timeout=STOP_SECONDS), lock_for(folder()):
            if request() is None:
                shutil.rmtree(folder(), ignore_errors=True)
    except Timeout:
        raise PartwiseError(f"The training process has not ended within {STOP_SECONDS} seconds.") from None
    if child := _child:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(STOP_SECONDS)


@contextlib.contextmanager
def _editing() -> Iterator[Request]:
    with lock_for(folder()):
        if (asked := request()) is None:
            raise PartwiseError("This run has just ended, perhaps in another tab.")
        yield asked
        asked.write(folder() / "request.json")


def _names(asked: Request) -> tuple[str, ...]:
    if (found := parts(asked)) is None:
        raise PartwiseError("The parts have changed in another tab. Look at the new ones first.")
    typed = [asked.names.get(concept, "").strip() or name for concept, name in enumerate(found.names)]
    return checked_names("part", typed, asked.concepts)


def _is_running() -> bool:
    try:
        with process_lock().acquire(blocking=False):
            return False
    except Timeout:
        return True
