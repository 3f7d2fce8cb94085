"""The upload box, which hands a visitor's files to their shelf."""

from functools import partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from partwise import Model
from partwise.images import MAX_FILES
from partwise_dashboard import intake
from partwise_dashboard.session import photos, state
from partwise_dashboard.session.shelf import Shelf, Upload
from partwise_dashboard.session.state import View
from partwise_dashboard.widgets import plain

LISTED_PROBLEMS = 5


def uploader(view: View) -> None:
    """As soon as it has files, the box is swapped for an empty one."""

    def take() -> None:
        if st.session_state.get("uploads-taken", 0) != taken:
            return  # a browser that has yet to draw the new box sends the old one's files again
        files = [file for file in st.session_state[key] or [] if isinstance(file, UploadedFile)]
        st.session_state["uploads-taken"] = taken + 1
        if len(files) > MAX_FILES:
            intake.release(files)
            state.notify(f"That is {len(files)} files, and one upload takes up to {MAX_FILES}. None was read.")
        elif files:
            shelf, model, release = view.shelf, view.model, intake.releaser()
            shelf.latest, shelf.unopened = [Upload(file.name) for file in files], True
            for upload, file in zip(shelf.latest, files, strict=True):
                shelf.add(upload, partial(_read, model, upload.key, file), partial(release, file.file_id))

    taken = st.session_state.get("uploads-taken", 0)
    key = f"upload-{taken}"
    st.file_uploader("Upload photos", accept_multiple_files=True, key=key, on_change=take, label_visibility="collapsed")


def _read(model: Model, key: str, file: UploadedFile) -> photos.Photo:
    with file:  # closing drops its bytes, whoever still holds the file
        return photos.read(model, key, file.name, intake.contents(file))


def open_latest(view: View) -> None:
    """Waits for the first photo of a new batch that can be read, and shows it."""
    if not (shelf := view.shelf).unopened:
        return
    with st.spinner("Reading your photo…"):
        first = next((upload for upload in shelf.latest if upload.done.wait() and upload.photo), None)
    shelf.unopened = False
    if first:
        view.show(first.key)
        view.second = None


def show_progress(shelf: Shelf) -> None:
    if shelf.waiting:
        _follow(shelf)
    problems = [f"{upload.name}: {upload.problem}" for upload in shelf.latest if upload.problem]
    for problem in problems[:LISTED_PROBLEMS]:
        st.error(plain(problem))
    if more := len(problems[LISTED_PROBLEMS:]):
        st.error(f"{more} more could not be read. Each has a row under “Your uploads” on Explain.")


@st.fragment(run_every=1)
def _follow(shelf: Shelf) -> None:
    if not (waiting := shelf.waiting):
        st.rerun()
    st.progress(
        max(1 - waiting / max(len(shelf.uploads), 1), 0), f"{waiting} more to read. You can look around meanwhile."
    )
