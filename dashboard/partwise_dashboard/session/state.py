"""What one visitor is looking at: one typed view, which is the page's address.

A page reads and sets the view's fields, and never touches the address. To put something new in the address, add a
field to `View`. The address is read when a visit starts and on Back or Forward, and written after every change.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, Literal

import streamlit as st
from pydantic import BaseModel, Field, ValidationError
from streamlit.runtime.scriptrunner import get_script_run_ctx

from partwise.checkpoint.card import CheckpointError
from partwise.evaluation.report import BINS, Report
from partwise_dashboard.server import models
from partwise_dashboard.session.address import (
    Address,
    Class,
    Concept,
    Correction,
    Frame,
    Node,
    Ordinal,
    Paint,
    Pick,
    Subject,
    Vocabulary,
)
from partwise_dashboard.session.shelf import Shelf

if TYPE_CHECKING:
    from partwise import Model

REPEATED = ("hide",)  # parameters that may be given several times


class View(BaseModel):
    """A field's alias, or else its name, is its parameter. A field that has its default is left out of the address."""

    key: str = Field(alias="model")

    # The open photo, and the questions asked of it. `show` puts these back to their defaults.
    photo: str | None = Field(default=None, alias="sample")  # a sample's key or an upload's; None: the first sample
    face: Ordinal = 0
    hidden: frozenset[Concept] = Field(default=frozenset(), alias="hide")
    box: Frame | None = None
    paint: Paint = ()
    framed: int = Field(default=0, ge=0)  # how many of its faces were framed by hand, so that Back takes one away
    rival: Class | None = None  # None: the runner-up
    node: Node | None = None
    step: Ordinal = 0  # of Present

    # Explain
    tool: Literal["parts", "photo", "repaint", "box"] = "parts"
    order: Literal["share", "weight"] = "weight"

    # Compare, whose first photo is the open one
    second: Pick | None = None
    versus: str | None = None  # a second model's key, for Evaluation and Gallery too

    # Hierarchy
    rule: Literal["exact", "exact-hard", "nbdt-soft", "nbdt-hard"] = "exact"

    # Concepts
    concept: Concept = 0
    about: Class = 0

    # Evaluation
    section: str | None = None

    # Gallery
    label: Class | None = Field(default=None, alias="class")
    verdict: Class | None = None
    group: Node | None = None
    outcome: Literal["all", "right", "wrong"] = "all"
    blamed: Concept | None = Field(default=None, alias="blame")
    bin: Annotated[Ordinal, Field(lt=BINS)] | None = None
    sort: Literal["worst", "most-sure", "least-sure"] = "worst"
    winner: Literal["this", "versus"] | None = None  # the photos that only this one of two models got right
    page: Ordinal = 0

    @property
    def model(self) -> "Model":
        return models.load(self.key)

    @property
    def report(self) -> Report | None:
        """A wrapped classifier was not trained here, so it has none."""
        return None if models.card(self.key).wrapped else models.report(self.key)

    @property
    def shelf(self) -> Shelf:
        return _visit().shelves[self.key]

    def show(self, photo: str | None, face: int = 0, hidden: frozenset[int] = frozenset()) -> None:
        """Opens a subject, as the visitor last corrected it."""
        self.reset("rival", "node", "step")
        self.photo, self.face, self.hidden = photo, face, hidden
        self.framed = len(self.shelf.framed_faces(photo or "")) * (models.card(self.key).recipe.finder == "faces")
        self.box, self.paint = self.shelf.corrections.get(Subject(photo or "", face), Correction())
        self.tool = "photo" if self.tool == "photo" else "parts"

    def reset(self, *fields: str) -> None:
        for name in fields:
            setattr(self, name, View.model_fields[name].default)

    def bind(self, name: str, resets: tuple[str, ...] = ()) -> dict[str, Any]:
        """A widget's arguments, to show a field and set it. A change puts the fields in `resets` back to default."""

        def change(value: object) -> None:
            self.reset(*resets)
            setattr(self, name, value)

        return bound(name, getattr(self, name), change)

    def address(self) -> Address:
        known = models.available()
        values = self.model_dump(mode="json", by_alias=True, exclude_defaults=True, context=Vocabulary(known[self.key]))
        if values == {"model": models.default_key()}:
            return {}
        return {name: sorted(value) if name in REPEATED else [str(value)] for name, value in values.items()}


PARAMETERS = frozenset(about.alias or name for name, about in View.model_fields.items())


def read_view(address: Address) -> tuple[View, list[str]]:
    """The view that an address holds, and a sentence for each part of it that fits nothing here."""
    known = models.available()
    values: dict[str, Any] = {name: given if name in REPEATED else given[-1] for name, given in address.items()}
    if (key := values.setdefault("model", models.default_key())) not in known:
        return View(model=models.default_key()), [
            f"The link asks for the model “{key}”, which this server does not have."
        ]
    vocabulary = Vocabulary(known[key])
    faults: dict[tuple[str, Any], None] = {}
    try:
        View.model_validate(values, context=vocabulary)
    except ValidationError as error:
        faults = dict.fromkeys((str(fault["loc"][0]), fault["input"]) for fault in error.errors())
    for name, text in faults:
        if name in REPEATED:
            values[name] = [given for given in values[name] if given != text]
        else:
            del values[name]
    notices = [f"The link's “{name}={text}” fits nothing in this model, and was left out." for name, text in faults]
    notices += [
        f"The link does not say which tree its “{name}={values[name]}” was made for. Check that this group was meant."
        for name in ("node", "group")
        if name in values and "-" not in values[name]
    ]
    return View.model_validate(values, context=vocabulary), notices


@dataclass
class Visit:
    """All that the server keeps for one browser tab."""

    view: View
    left: dict[str, View] = field(default_factory=dict)  # so that switching back finds a model as it was
    shelves: defaultdict[str, Shelf] = field(default_factory=lambda: defaultdict(Shelf))  # by model
    weights: dict[str, str] = field(default_factory=dict)  # the hash of each model's, when this visit last met it
    arrived: tuple[Address, Address] | None = None  # the address as it was read, and as the view would write it
    written: Address = field(default_factory=dict)  # last, which the browser may have yet to show
    generations: Counter[str] = field(default_factory=Counter)  # of each bound widget
    widget_values: dict[str, object] = field(default_factory=dict)  # of each one's latest generation
    notices: list[str] = field(default_factory=list)
    noticed_at: Address = field(default_factory=dict)


def begin() -> None:
    """Called once, before the page."""
    context = get_script_run_ctx()
    if "visit" not in st.session_state or (context and context.is_history_navigation):
        view, notices = read_view(_in_browser())
        visit = st.session_state.setdefault("visit", Visit(view))
        visit.left[visit.view.key] = visit.view
        visit.view, visit.notices, visit.noticed_at = view, notices, view.address()
        visit.weights.pop(view.key, None)  # it was read against the model as it is now
        visit.arrived, visit.written = (_in_browser(), visit.noticed_at), visit.noticed_at
    elif (visit := _visit()).view.key not in models.available():
        gone, visit.view = visit.view.key, View(model=models.default_key())
        notify(f"The model “{gone}” is no longer on this server.")
    _start_afresh_if_retrained(visit)
    if visit.notices and visit.view.address() != visit.noticed_at:
        visit.notices = []


def current() -> View:
    return _visit().view


def switch_model(key: str) -> None:
    visit = _visit()
    visit.left[visit.view.key] = visit.view
    visit.view = visit.left.get(key, View(model=key))
    _start_afresh_if_retrained(visit)


def _start_afresh_if_retrained(visit: Visit) -> None:
    """A view's concepts, classes and nodes mean nothing in another model that has taken the same key."""
    key = visit.view.key
    with suppress(CheckpointError):  # the page says what is damaged
        latest = models.card(key).weights_sha256
        if visit.weights.setdefault(key, latest) != latest:
            visit.weights[key], visit.view = latest, View(model=key)
            visit.shelves[key].corrections.clear()


def write_address() -> Address:
    """Called around every page. A fragment that changes the view calls it too."""
    _start_afresh_if_retrained(visit := _visit())
    shown, wanted = _in_browser(), current().address()
    # Each write is a step in the browser's history, so an address that only reads differently is left alone.
    if wanted != visit.written or (shown != wanted and (shown, wanted) != visit.arrived):
        others = {name: st.query_params.get_all(name) for name in st.query_params if name not in PARAMETERS}
        st.query_params.from_dict(wanted | others)
        visit.written = wanted
    return wanted


def notify(sentence: str) -> None:
    """Shows a notice above the page until the view next changes. Call it after the change that it tells of."""
    visit = _visit()
    visit.notices, visit.noticed_at = list(dict.fromkeys([*visit.notices, sentence])), visit.view.address()


def notices() -> list[str]:
    return _visit().notices


def bound(name: str, value: object, changed: Callable[[Any], object]) -> dict[str, Any]:
    """A widget's arguments, to show `value` and hand changes on. Its own state would end with its page.

    A value that did not come from the widget gets a new widget. A browser that lags behind would otherwise send the
    old value again, and that would look like a click.
    """
    visit = _visit()
    if not _same(visit.widget_values.setdefault(name, value), value):
        visit.generations[name] += 1
    generation = visit.generations[name]
    key = f"{name}-{generation}"
    st.session_state[key] = visit.widget_values[name] = value

    def change(sent: object) -> None:
        if visit.generations[name] == generation:
            visit.widget_values[name] = sent
        changed(sent)

    return {"key": key, "on_change": when_changed(key, change)}


def when_changed(key: str, changed: Callable[[Any], object]) -> Callable[[], None]:
    """A callback for the widget that is about to be drawn, which hands on only what the visitor changed.

    Streamlit forgets the value of a widget that is no longer drawn, but not its callback. So it takes the same value,
    from a browser that still shows that widget, for a change.
    """
    last = st.session_state.get(key)

    def callback() -> None:
        nonlocal last
        if not _same(sent := st.session_state[key], last):
            last = sent
            changed(sent)

    return callback


def _same(one: object, other: object) -> bool:
    """Several choices count in any order."""
    return set(one) == set(other) if isinstance(one, list) and isinstance(other, list) else one == other


def _visit() -> Visit:
    return st.session_state["visit"]


def _in_browser() -> Address:
    return {name: st.query_params.get_all(name) for name in st.query_params if name in PARAMETERS}
