"""A visitor's uploads as a table: a row for each photo or face, and for each file that failed."""

from collections.abc import Iterator
from functools import partial

import pandas
import streamlit as st

from partwise import Model
from partwise.explain.story import percent
from partwise.explain.table import Row, row, to_csv
from partwise_dashboard.server.turns import give_way
from partwise_dashboard.session.address import Subject
from partwise_dashboard.session.photos import Photo
from partwise_dashboard.session.shelf import NOT_READ, Shelf
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import pickers
from partwise_dashboard.views.present import reports

LETTER = 6  # pixels; left to itself, the table would cut a warning short


def show_uploads(view: View) -> None:
    shelf = view.shelf
    listed = [subject for photo in shelf.photos.values() for subject in pickers.subjects(view, photo)]
    if not shelf.uploads or (list(shelf.photos) == list(shelf.uploads) == [view.photo] and len(listed) < 2):
        return
    with st.expander(f"Your uploads ({len(shelf.uploads)})", key="uploads", on_change="rerun") as table:
        if table.open:
            _ask_for_every_face(shelf, view.model)
            _show_table(view)


def _ask_for_every_face(shelf: Shelf, model: Model) -> None:
    if shelf.waiting:
        return
    for key, photo in shelf.photos.items():
        if not shelf.uploads[key].problem and not all(photo.is_read(model, n) for n in range(len(photo.subjects))):
            shelf.add(shelf.uploads[key], partial(_read_all, model, photo))
    if shelf.waiting:
        st.rerun()  # to show the progress


def _read_all(model: Model, photo: Photo) -> Photo:
    for subject in range(len(photo.subjects)):
        give_way()
        photo.reading(model, subject)
    return photo


def _show_table(view: View) -> None:
    def pick(subject: Subject | None) -> None:
        if subject and subject in names and subject != opened:
            view.show(*subject, hidden=view.hidden)

    def clicked() -> None:
        pick(subjects[st.session_state["uploads-open"].row])

    def clear() -> None:
        view.shelf.clear()
        view.show(None)
        view.second = None

    subjects, rows = map(list, zip(*_rows(view), strict=True))
    opened, photos = Subject(view.photo or "", view.face), view.shelf.photos
    names = {
        subject: f"{number}. {each['photo']}"
        for number, (subject, each) in enumerate(zip(subjects, rows, strict=True), start=1)
        if subject.photo in photos
    }
    was_read = pandas.DataFrame(rows).filter(regex=" margin$").notna().any(axis="columns")
    table = pandas.DataFrame(rows).filter(regex="(?<! share)(?<! margin)$")
    table["verdict"] = table["verdict"].astype(object).mask(was_read & table["verdict"].isna(), "No verdict")
    table = table.dropna(axis="columns", how="all")
    table.insert(0, "open", ["Open" if subject in names else None for subject in subjects])
    button = st.column_config.ButtonColumn("", pinned=True, on_click=clicked, key="uploads-open")
    formats = {name: "{:.0%}" for name in table if name.endswith(" weight")} | {"probability": percent}
    shown = table.style.format(formats, na_rep="")
    warning = st.column_config.TextColumn(width=30 + LETTER * max(len(str(each["warning"])) for each in rows))
    st.dataframe(shown, hide_index=True, placeholder="", column_config={"open": button, "warning": warning})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        picker = bound("upload-picker", opened if opened in names else None, pick)
        st.selectbox("Choose a photo", names, format_func=names.__getitem__, **picker)
        busy = bool(view.shelf.waiting)
        st.download_button("Download CSV", to_csv(rows), "partwise.csv", "text/csv", on_click="ignore", disabled=busy)
        reports.offer_uploads(view)
        with st.popover("Clear uploads", type="tertiary"):
            st.markdown("This forgets every upload, and all that you changed by hand. It cannot be undone.")
            st.button("Yes, clear them", on_click=clear, type="primary")


def _rows(view: View) -> Iterator[tuple[Subject, Row]]:
    """Each subject as the page would show it: as it was last corrected, and without the parts that are off."""
    model = view.model
    for key, upload in list(view.shelf.uploads.items()):
        if upload.photo is None or not (subjects := pickers.subjects(view, upload.photo)):
            yield Subject(key), row(model.card, upload.name, upload.failure)
            continue
        for subject, name in subjects.items():
            if upload.photo.is_read(model, subject.face) or subject in view.shelf.corrections:
                shown = pickers.explained(view, upload.photo, subject.face, view.hidden)
                yield subject, row(model.card, name, shown.explanation, shown.changes)
            else:
                yield subject, row(model.card, name, upload.problem or NOT_READ)
