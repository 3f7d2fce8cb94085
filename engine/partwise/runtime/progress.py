"""Long stages report their progress as events, and whoever started them decides how to draw it."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from enum import Enum, auto


class Phase(Enum):
    """The broad steps of a training run, in order. Unlike a stage's title, they are not for display."""

    CONCEPTS = auto()
    FEATURES = auto()
    HEAD = auto()
    SHORTCUTS = auto()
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
