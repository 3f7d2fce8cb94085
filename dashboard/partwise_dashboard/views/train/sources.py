"""The three ways to bring photos: onto named classes, in a zip, or from a folder on this machine."""

from functools import partial
from pathlib import Path

import streamlit as st

from partwise.data import DataError
from partwise.data.files import subfolders
from partwise.data.layout import MIN_PER_CLASS
from partwise.training.projects import project
from partwise.training.projects.project import Project
from partwise_dashboard.server import access
from partwise_dashboard.views import actions
from partwise_dashboard.views.train import thumbnails
from partwise_dashboard.widgets import blocks, plain

BY_HAND, ZIP, FOLDER = "Drop photos", "Give a zip", "Pick a folder"
BROWSED = "train-browsed"
LISTED_FOLDERS = 40
EXAMPLE = Path(__file__).with_name("Beetles.zip")


def show() -> None:
    gathered = project.current()
    st.subheader("1. Bring your photos", anchor=False)
    blocks.note(
        f"At least 2 classes of {MIN_PER_CLASS} photos; 30 each is much better. "
        "Vary the light and the background within each class."
    )
    place = st.empty()  # it stays when the button goes, or all below would be drawn twice for a moment
    if gathered.is_empty:
        about = "Drawings of three kinds of beetle. Some have no label yet, and two labels are wrong."
        place.button("Try an example set", icon=":material/bug_report:", help=about, **actions.on_click(_use_example))
    ways = [BY_HAND, ZIP, FOLDER] if access.is_local() else [BY_HAND, ZIP]
    st.session_state.setdefault("train-way", BY_HAND if gathered.source is None else ZIP)
    way = st.segmented_control("Source", ways, required=True, key="train-way", label_visibility="collapsed")
    if way == BY_HAND:
        _show_classes(gathered)
    elif way == ZIP:
        blocks.note("One folder per class, or images with a CSV file of labels, as Kaggle and Hugging Face ship them.")
        actions.drop_box("Zip of photos", "train-zip", _use_zip)
    elif FOLDER in ways:
        _pick_folder()
    if gathered.source is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"Using **{plain(gathered.source_name)}**", width="content")
            if gathered.source_is_a_copy:
                loss = "This deletes the uploaded copy of the zip."
                actions.destructive_button("Put it away", loss, "train-away", project.use_folder, None)
            else:
                away = actions.on_click(project.use_folder, None)
                st.button("Put it away", type="tertiary", icon=":material/close:", **away)


def _use_zip(name: str, contents: bytes) -> None:
    if not project.use_zip(name, contents):
        actions.tell(f"{name} has the very photos that are in use already.")


def _use_example() -> None:
    project.use_zip(EXAMPLE.name, EXAMPLE.read_bytes())
    st.session_state["train-way"] = ZIP


def _show_classes(gathered: Project) -> None:
    if gathered.source is not None:
        blocks.note("To add photos to a class that is listed below, give a class here the same name.")
    with st.container(horizontal=True):
        for slot, name in gathered.classes.items():
            with st.container(border=True, width=400, key=f"train-class-{slot}"):
                _show_class(slot, name, gathered.photos(slot))
    st.button("Add a class", icon=":material/add:", **actions.on_click(project.add_class))


def _show_class(slot: str, name: str, photos: list[Path]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        naming = actions.on_change(f"train-name-{slot}", name, project.name_class, slot)
        st.text_input("Class name", max_chars=80, **naming)
        key, removal = f"train-remove-{slot}", (project.remove_class, slot)
        if photos:
            actions.destructive_button("Remove", f"This deletes its {thumbnails.count(len(photos))}.", key, *removal)
        else:
            st.button("Remove", key=key, type="tertiary", icon=":material/delete:", **actions.on_click(*removal))
    actions.drop_box(f"Photos of {plain(name)}", f"train-drop-{slot}", partial(project.add_photo, slot), several=True)
    if photos:
        st.html(thumbnails.strip(photos) + f'<p class="train-count">{thumbnails.count(len(photos))}</p>')


def _pick_folder() -> None:
    typed = st.session_state.setdefault(BROWSED, str(Path.home()))
    st.text_input("Folder on this machine", **actions.on_change("train-path", typed, _browse))
    try:
        here = Path(typed.strip().strip("\"'")).expanduser().resolve()
        inside = subfolders(here)
    except (DataError, RuntimeError, ValueError) as error:
        st.warning(plain(str(error)))
        return
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Up", icon=":material/arrow_upward:", **actions.on_click(_browse, here.parent))
        for number, folder in enumerate(inside[:LISTED_FOLDERS]):
            opening = actions.on_click(_browse, folder)
            st.button(plain(folder.name), key=f"train-folder-{number}", icon=":material/folder:", **opening)
    if len(inside) > LISTED_FOLDERS:
        blocks.note(f"There are {len(inside) - LISTED_FOLDERS:,} more folders. Type the path to reach one.")
    st.button("Use this folder", type="primary", **actions.on_click(project.use_folder, here))


def _browse(folder: object) -> None:
    st.session_state[BROWSED] = str(folder)
