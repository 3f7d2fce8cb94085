"""A visitor's uploads as a table: a row for each photo or face, and for each file that failed."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import streamlit as st

from partwise import Model
from partwise.explain.table import Row, row, to_csv
from partwise_dashboard.address import Subject
from partwise_dashboard.photos import Photo
from partwise_dashboard.shelf import Job, Shelf
from partwise_dashboard.state import View, bound, when_changed
from partwise_dashboard.turns import give_way


def show_uploads(view: View) -> None:
    shelf = view.shelf
    if not shelf.uploads or (list(shelf.photos) == list(shelf.uploads) == [view.photo] and not _is_group(shelf)):
        return
    with st.expander(f"Your uploads ({len(shelf.uploads)})", key="uploads", on_change="rerun") as table:
        if table.open:
            _ask_for_every_face(shelf, view.model)
            _show_table(view)


def _is_group(shelf: Shelf) -> bool:
    return any(len(photo.subjects) > 1 for photo in shelf.photos.values())


def _ask_for_every_face(shelf: Shelf, model: Model) -> None:
    if shelf.waiting:
        return
    for key, photo in shelf.photos.items():
        if not shelf.uploads[key].problem and not all(photo.is_read(model, n) for n in range(len(photo.subjects))):
            shelf.add(Job(shelf.uploads[key], partial(_read_all, model, photo)))
    if shelf.waiting:
        st.rerun()  # to show the progress


def _read_all(model: Model, photo: Photo) -> Photo:
    for subject in range(len(photo.subjects)):
        give_way()
        photo.reading(model, subject)
    return photo


def _show_table(view: View) -> None:
    def clicked(table: Any) -> None:
        selection = table.selection
        for number in [*selection.rows, *(number for number, _ in selection.cells)][:1]:
            if subjects[number] in names:
                view.show(*subjects[number])

    def clear() -> None:
        view.shelf.clear()
        view.show(None)
        view.second = None

    shelf = view.shelf
    subjects, rows = map(list, zip(*_rows(shelf, view.model), strict=True))
    photos = shelf.photos
    names = {
        subject: f"{number}. {photo.name}" + f", face {subject.face + 1}" * (len(photo.subjects) > 1)
        for number, subject in enumerate(subjects, start=1)
        if (photo := photos.get(subject.photo))
    }
    percent = st.column_config.NumberColumn(format="percent")
    formats = {name: percent for name in rows[0] if name.endswith(("weight", "share", "probability"))}
    on_select = when_changed("uploads-table", clicked)
    st.dataframe(rows, key="uploads-table", on_select=on_select, selection_mode="single-cell", column_config=formats)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        opened = Subject(view.photo or "", view.face)
        picker = bound("upload-picker", opened if opened in names else None, lambda pick: view.show(*pick))
        st.selectbox("Click a row, or choose a photo", names, format_func=names.__getitem__, **picker)
        busy = bool(shelf.waiting)
        st.download_button("Download CSV", to_csv(rows), "partwise.csv", "text/csv", on_click="ignore", disabled=busy)
        st.button("Clear uploads", on_click=clear, type="tertiary")


def _rows(shelf: Shelf, model: Model) -> Iterator[tuple[Subject, Row]]:
    for key, upload in list(shelf.uploads.items()):
        photo = upload.photo
        if photo is None or not photo.subjects:
            problem = "No face was found." if photo else upload.problem or "Not read yet."
            yield Subject(key), row(model.card, upload.name, None) | {"warning": problem}
            continue
        for face in range(len(photo.subjects)):
            name = upload.name + f", face {face + 1}" * (len(photo.subjects) > 1)
            if photo.is_read(model, face):
                yield Subject(key, face), row(model.card, name, photo.explain(model, face))
            else:
                yield Subject(key, face), row(model.card, name, None) | {"warning": upload.problem or "Not read yet."}
