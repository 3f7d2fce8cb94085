"""Buttons that save a report, which opens anywhere with no server."""

from collections.abc import Callable, Iterable

import streamlit as st

from partwise.charts.document import Document
from partwise.charts.exhibit import Exhibit
from partwise.charts.slides import Background
from partwise_dashboard.server.turns import in_turn
from partwise_dashboard.session.state import View
from partwise_dashboard.views import pickers
from partwise_dashboard.views.pickers import Explained

MAX_PHOTOS = 20  # in one report; each takes a few seconds and a third of a megabyte


def exhibit(shown: Explained, with_spot: bool = True) -> Exhibit:
    """The search for the spot waits its turn among the visitors."""
    photo = shown.photo
    made = Exhibit(
        shown.explanation, photo.name, photo.credit, rivals=shown.rivals, edits=shown.edits, enlarge=photo.enlarged
    )
    if with_spot:
        in_turn(lambda: made.erased)
    return made


def offer(view: View, shown: Explained) -> None:
    _button(view, "Download the report", lambda: [shown])


def offer_uploads(view: View) -> None:
    """One report of the visitor's uploads, as the page would show each. It names those that it does not hold."""
    model, hidden, corrections = view.model, view.hidden, dict(view.shelf.corrections)
    subjects, left_out = [], []
    for upload in list(view.shelf.uploads.values()):
        if upload.photo and (names := pickers.subjects(view, upload.photo)):
            subjects += [(upload.photo, subject, name) for subject, name in names.items()]
        else:
            left_out.append(f"{upload.name} could not be explained. {upload.failure}")
    if later := [name for _, _, name in subjects[MAX_PHOTOS:]]:
        left_out.append(f"A report holds {MAX_PHOTOS} photos, so these were left out: {'; '.join(later)}.")

    def explained() -> Iterable[Explained]:
        for photo, subject, _ in subjects[:MAX_PHOTOS]:
            yield pickers.explained_by(model, photo, subject.face, hidden, corrections.get(subject))

    if subjects and not view.shelf.waiting:
        _button(view, f"Download one report of {f'the first {MAX_PHOTOS}' if later else 'all'}", explained, left_out)


def _button(view: View, label: str, explained: Callable[[], Iterable[Explained]], left_out: Iterable[str] = ()) -> None:
    model, order = view.model, view.order

    def report() -> str:
        document = Document(Background.read(model.folder, model.card), order)
        document.left_out += left_out
        for shown in explained():
            document.add(exhibit(shown))
        return document.html()

    st.download_button(
        label, report, "partwise-report.html", "text/html", on_click="ignore", icon=":material/download:"
    )
