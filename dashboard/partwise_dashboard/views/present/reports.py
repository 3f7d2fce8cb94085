"""Buttons that save a report, which opens anywhere with no server."""

from collections.abc import Callable, Iterable

import streamlit as st

from partwise.charts.document import Document
from partwise.charts.exhibit import Exhibit
from partwise.charts.slides import Background
from partwise_dashboard.server.turns import in_turn
from partwise_dashboard.session.address import Subject
from partwise_dashboard.session.state import View
from partwise_dashboard.views import pickers
from partwise_dashboard.views.pickers import Shown

MAX_PHOTOS = 20  # in one report; each takes a few seconds and a third of a megabyte


def exhibit(shown: Shown, with_spot: bool = True) -> Exhibit:
    """The search for the spot waits its turn among the visitors."""
    photo = shown.photo
    made = Exhibit(
        shown.explanation, photo.name, photo.credit, rivals=shown.rivals, edits=shown.edits, enlarge=photo.enlarged
    )
    if with_spot:
        in_turn(lambda: made.erased)
    return made


def offer(view: View, shown: Shown) -> None:
    _button(view, "Download the report", lambda: [shown])


def offer_uploads(view: View) -> None:
    """One report of the visitor's uploads, each as they last corrected it."""
    model, corrections = view.model, dict(view.shelf.corrections)
    subjects = [(photo, each.face) for photo in view.shelf.photos.values() for each in pickers.subjects(view, photo)]

    def explained() -> Iterable[Shown]:
        for photo, face in subjects[:MAX_PHOTOS]:
            yield pickers.explained_by(model, photo, face, correction=corrections.get(Subject(photo.key, face)))

    if subjects and not view.shelf.waiting:
        which = f"the first {MAX_PHOTOS}" if len(subjects) > MAX_PHOTOS else "all"
        _button(view, f"Download one report of {which}", explained)


def _button(view: View, label: str, explained: Callable[[], Iterable[Shown]]) -> None:
    model, order = view.model, view.order

    def report() -> str:
        document = Document(Background.read(model.folder, model.card), order)
        for shown in explained():
            document.add(exhibit(shown))
        return document.html()

    st.download_button(
        label, report, "partwise-report.html", "text/html", on_click="ignore", icon=":material/download:"
    )
