"""The one run on the project's photos: asking for it, watching it, and ending it.

The page writes the `Request`. The training process, which holds a lock for as long as it lives, writes the rest.
"""

import contextlib
import json
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout
from pydantic import Field

from partwise.charts.sheet import redraw_key
from partwise.checkpoint import library
from partwise.checkpoint.card import CARD, read_card
from partwise.checkpoint.folder import REPORT
from partwise.checkpoint.names import checked_names, in_new_names
from partwise.data import Dataset
from partwise.disk.files import lock_for, patiently
from partwise.errors import PartwiseError
from partwise.evaluation.report import read_report
from partwise.training.projects import project
from partwise.training.projects.records import Record, remove, save
from partwise.training.projects.rounds import gain

RECIPE = "quick"
FEWEST, MOST = 2, 8  # parts
STOP_SECONDS = 30
CHANGED = "The parts have changed. Look at the new ones first."

_child: subprocess.Popen[bytes] | None = None  # the training process, if this process started it
_starting = threading.Lock()


class Request(Record):
    version: Literal[1, 2, 3] = 3  # type: ignore[assignment]  # see `_upgrade`
    token: str
    concepts: int
    names: dict[int, str] = Field(default_factory=dict)  # what the user has typed, by concept
    accepted: bool = False  # the user is content with the parts, so the model goes to the library when it is ready
    round: int = 1  # a later one improves the project's last model, and keeps its parts
    ignore_marks: list[int] = Field(default_factory=list)  # these two as for `train`
    ignore_parts: list[int] | None = None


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
    foreground: str = ""  # a sentence on how the subject is told from its background


def folder() -> Path:
    return project.home() / "run"


def results(asked: Request) -> Path:
    """All that was made for one number of parts, so that going back to it costs nothing."""
    return folder() / str(asked.concepts)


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


def earlier_model(asked: Request, dataset: Dataset) -> Path | None:
    """The model whose parts this run keeps: the project's last, if photos have only been added or labelled since."""
    last = project.current().last_model(dataset)
    if last is None or read_card(last.folder).recipe.partition.clusters != asked.concepts:
        return None
    return last.folder if last.added or asked.round > 1 else None


def process_lock() -> FileLock:
    return lock_for(folder() / "process")


def start(concepts: int, **more: Any) -> None:
    """`more` are other fields of the request."""
    with lock_for(folder()):
        if request() is None:  # else another tab was first
            _clear()
            Request(token=secrets.token_hex(8), concepts=concepts, **more).write(folder() / "request.json")
    carry_on()


def start_round(ignore_marks: Sequence[int] = (), ignore_parts: Sequence[int] | None = None) -> None:
    """Trains the project's last model again, and asks nothing."""
    if (last := (gathered := project.current()).last_folder) is None:
        raise PartwiseError("The last model has been deleted. Start training afresh.")
    concepts, number = read_card(last).recipe.partition.clusters, len(gathered.gains) + 2
    start(concepts, accepted=True, round=number, ignore_marks=ignore_marks, ignore_parts=ignore_parts)


def ask_for(concepts: int) -> None:
    with _editing() as asked:
        asked.concepts, asked.names, asked.accepted = concepts, {}, False


def name_parts(concepts: int, names: Mapping[int, str]) -> None:
    """`concepts` is the number that was asked for when these parts were shown."""
    with _editing() as asked:
        if asked.concepts != concepts:
            raise PartwiseError(CHANGED)
        asked.names |= names


def accept() -> None:
    with _editing() as asked:
        _names(asked)
        asked.accepted = True


def try_again() -> None:
    if asked := request():
        remove(results(asked) / "status.json")


def carry_on() -> None:
    """Does what is due: hands a finished model to the library, or sees that a process works on it."""
    global _child
    with _starting:
        code = _child.poll() if _child else 0
        if code is not None:
            _child = None
        if (asked := request()) is None:
            return
        if asked.version < 3:
            asked = _upgrade()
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
        _christen(model(asked), _names(asked))
        kept = library.keep(model(asked))
        with project.editing(photos_change=False) as gathered:
            earlier = gathered.last_folder if asked.round > 1 else None
            gathered.gains = [*gathered.gains, _gain(asked, earlier, kept)] if earlier else []
            gathered.trained, gathered.pending = (asked.token, kept.name), []
        remove(folder() / "request.json")
        _clear()


def stop() -> None:
    """Ends the process, which leaves when its request goes, and removes all that it made."""
    with lock_for(folder()):
        remove(folder() / "request.json")
    try:
        with process_lock().acquire(timeout=STOP_SECONDS), lock_for(folder()):
            if request() is None:
                _clear()
    except Timeout:
        raise PartwiseError(f"The training process has not ended within {STOP_SECONDS} seconds.") from None
    if child := _child:
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(STOP_SECONDS)


def _gain(asked: Request, earlier: Path, later: Path) -> str:
    caveat = " They have the mark too, so they cannot show what ignoring it gains." * bool(asked.ignore_marks)
    return f"Round {asked.round}: {gain(earlier, later)}{caveat}"


def _clear() -> None:
    for unwanted in folder().glob("*/model"):
        library.forget_pictures(unwanted)
    shutil.rmtree(folder(), ignore_errors=True)


@contextlib.contextmanager
def _editing() -> Iterator[Request]:
    with lock_for(folder()):
        if (asked := request()) is None:
            raise PartwiseError("This run has just ended, perhaps in another tab.")
        yield asked
        asked.write(folder() / "request.json")


def _upgrade() -> Request:
    """In version 1 the user chose the foreground, and results lay under that choice. A finished model is kept.

    An unfinished run starts again. Its parts may then differ, so the user is asked to accept them again.
    """
    with _editing() as asked:
        if asked.version == 1:
            chosen = "whole" if json.loads((folder() / "request.json").read_bytes())["whole"] else "object"
            for earlier in folder().glob(f"*-{chosen}/model/{CARD}"):
                patiently(partial(earlier.parents[1].rename, folder() / earlier.parents[1].name.partition("-")[0]))
        for shown in folder().glob("*/parts.json"):
            if not (shown.parent / "model" / CARD).is_file():
                remove(shown)
        asked.version, asked.accepted = 3, asked.accepted and is_trained(asked)
    return asked


def _christen(trained: Path, names: tuple[str, ...]) -> None:
    """These become the model's original names, to which a later renaming can be restored."""
    if names == (card := read_card(trained)).concepts:
        return
    report = read_report(trained)
    report.warnings = [in_new_names(warning, card.concepts, names) for warning in report.warnings]
    named = card.model_copy(update={"concepts": names, "concept_naming": "those given when the model was trained"})
    redraw_key(trained, names)
    save(trained / REPORT, report.model_dump_json().encode())
    save(trained / CARD, named.model_dump_json(indent=1).encode())


def _names(asked: Request) -> tuple[str, ...]:
    if (found := parts(asked)) is None:
        raise PartwiseError(CHANGED)
    typed = [asked.names.get(concept, "").strip() or name for concept, name in enumerate(found.names)]
    return checked_names("part", typed, len(typed))


def _is_running() -> bool:
    try:
        with process_lock().acquire(blocking=False):
            return False
    except Timeout:
        return True
