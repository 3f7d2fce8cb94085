"""Long stages report their progress as events, and whoever started them decides how to draw it."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import TypeVar

Result = TypeVar("Result")


class Phase(Enum):
    """The broad steps of a training run, in order. Unlike a stage's title, they are not for display."""

    CONCEPTS = auto()
    FEATURES = auto()
    SHORTCUTS = auto()
    HEAD = auto()
    SAVING = auto()


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    figures: dict[str, float] = field(default_factory=dict)  # such as a running loss
    phase: Phase | None = None


Listener = Callable[[Progress], None]

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda event: None)
_phase: ContextVar[Phase | None] = ContextVar("phase", default=None)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Sends it the events of the work that this thread starts meanwhile. An error that it raises stops the work."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def begin(phase: Phase) -> None:
    """This thread's events belong to that phase from now on."""
    _phase.set(phase)


def report(stage: str, done: int, total: int, figures: dict[str, float] | None = None) -> None:
    _listener.get()(Progress(stage, done, total, figures or {}, _phase.get()))


def counted(stage: str, results: Iterable[Result], total: int) -> Iterator[Result]:
    """The same results, with an event for each."""
    report(stage, 0, total)
    for done, result in enumerate(results, start=1):
        yield result
        report(stage, done, total)


@contextlib.contextmanager
def progress_bars() -> Iterator[None]:
    """Draws the events in a terminal."""
    from tqdm import tqdm

    bars: dict[str, tqdm] = {}

    def draw(event: Progress) -> None:
        if event.stage not in bars:
            bars[event.stage] = tqdm(desc=event.stage, total=event.total, initial=event.done, mininterval=1)
        bar = bars[event.stage]
        bar.set_postfix(event.figures, refresh=False)
        bar.update(event.done - bar.n)
        if event.done == event.total:
            bars.pop(event.stage).close()

    try:
        with listening(draw):
            yield
    finally:
        for bar in bars.values():
            bar.close()
