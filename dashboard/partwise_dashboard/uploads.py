"""Taking in a visitor's files. They stay in that visitor's session, in memory."""

import secrets

import streamlit as st
from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from partwise.images import MAX_FILES, PhotoError
from partwise_dashboard import photos
from partwise_dashboard.state import View

KEPT = 12  # earlier uploads give way beyond this many; the latest batch is always kept whole


def uploader(view: View) -> None:
    """Once its files are read, the box is swapped for an empty one."""
    slot = st.empty()
    if not (files := _box(slot.container())):
        return
    if len(files) > MAX_FILES:
        st.session_state["problems"] = [f"That is {len(files)} files, and one upload takes up to {MAX_FILES}."]
    else:
        _take(view, files)
    _forget(files)
    st.session_state["uploads-taken"] = st.session_state.get("uploads-taken", 0) + 1
    _box(slot.container())


def _box(place: st.delta_generator.DeltaGenerator) -> list[UploadedFile]:
    key = f"upload-{st.session_state.get('uploads-taken', 0)}"
    return place.file_uploader("Upload photos", accept_multiple_files=True, key=key, label_visibility="collapsed")


def _take(view: View, files: list[UploadedFile]) -> None:
    """A click may interrupt this. It then starts again, and passes over what it has read."""
    tokens = st.session_state.setdefault("upload-tokens", {})
    bar, taken, problems = st.empty(), [], []
    for number, file in enumerate(files):
        bar.progress(number / len(files), f"Reading photo {number + 1} of {len(files)}…")
        key = tokens.setdefault(file.file_id, f"upload-{secrets.token_hex(8)}")
        try:
            if key not in view.uploads:
                view.uploads[key] = photos.read(view.model, key, file.name, file.getvalue())
            taken.append(key)
        except PhotoError as error:
            problems.append(f"{file.name}: {error}")
    bar.empty()
    tokens.clear()
    st.session_state["problems"] = problems
    if taken:
        for key in list(view.uploads)[: -max(KEPT, len(taken))]:
            del view.uploads[key]
        view.show(taken[0])


def _forget(files: list[UploadedFile]) -> None:
    """Streamlit would hold every original until the session ends."""
    context = get_script_run_ctx()
    if context and isinstance(context.uploaded_file_mgr, MemoryUploadedFileManager):
        for file in files:
            context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)
