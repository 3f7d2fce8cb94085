"""Correcting the model by hand: a box says where to look, and a brush deals the patches out anew.

A tool's key holds its picture, so that it starts afresh on another.
"""

from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from PIL import ImageOps

from partwise.charts.theme import concept_colour
from partwise.faces.geometry import is_centred_in
from partwise_dashboard.session.address import Shares, Subject, rounded_box
from partwise_dashboard.session.photos import Photo
from partwise_dashboard.session.state import View
from partwise_dashboard.views import pickers
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks, components

SIDE = 900  # pixels
NOBODY = "."


def reads_patches(view: View) -> bool:
    """Pooled experts are not given patches of their own, so they have no spot and cannot be repainted."""
    return view.model.card.wrapped or view.model.card.recipe.expert_kind != "pooled"


def box(view: View, photo: Photo) -> None:
    """For a model of faces, a new box is a new face, and the faces that were found stay as they are."""

    def drawn(event: dict[str, Any]) -> None:
        new = rounded_box(event["box"])
        if reads_faces and (event.get("fresh") or not view.box):
            view.show(photo.key, _face_for(view, photo, new), view.hidden)
        view.box, view.paint, view.tool = new, (), "box"

    reads_faces, (width, height) = view.model.reads_faces, photo.image().size
    data = {"picture": whole_photo(photo), "aspect": width / height, "box": view.box}
    components.mount(Path(__file__).with_name("frame.js"), f"frame-{hash((view.key, photo.key))}", data, drawn)
    subject = "a face that was missed" if reads_faces else f"the {view.model.card.recipe.about.subject}"
    blocks.note(f"Drag to frame {subject}. Drag the box to move it, or a corner to resize it.")


def _face_for(view: View, photo: Photo, box: Shares) -> int:
    """The face that was framed there before, or else a new one."""
    framed = {each.face: view.shelf.corrections[each].box for each in view.shelf.framed_faces(photo.key)}
    new = max((each.face + 1 for each in pickers.subjects(view, photo)), default=0)
    return next((face for face, frame in framed.items() if frame and is_centred_in(frame, box)), new)


def undo(view: View, shown: Explained) -> None:
    """For whatever was changed by hand, whichever tool is open."""

    def remove_face() -> None:
        view.shelf.corrections.pop(Subject(photo.key, face), None)
        view.show(photo.key, min((subject.face for subject in pickers.subjects(view, photo)), default=0))

    photo, face, icon = shown.photo, view.face, ":material/undo:"
    if not (view.box or view.paint):
        return
    with st.container(horizontal=True):
        if view.paint:
            what = "erasing" if pickers.SPOT_ERASED in shown.edits else "repainting"
            st.button(f"Undo the {what}", on_click=view.reset, args=["paint"], icon=icon)
        if view.box and view.model.reads_faces:
            st.button(f"Remove face {face + 1}", on_click=remove_face, icon=icon)
        elif view.box:
            st.button("Remove the box", on_click=view.reset, args=["box", "paint"], icon=icon)


def whole_photo(photo: Photo) -> str:
    return blocks.drawn((photo.token, "whole"), partial(ImageOps.contain, photo.image(), (SIDE, SIDE)))


def brush(view: View, shown: Explained) -> None:
    def painted(event: dict[str, Any]) -> None:
        assignment = [-1 if own == NOBODY else range(len(names)).index(int(own)) for own in event["assignment"]]
        view.paint = tuple((patch, own) for patch, own in enumerate(assignment[: len(found)]) if own != found[patch])

    evidence, names = shown.explanation.evidence, view.model.card.concepts
    found = shown.photo.reading(view.model, view.face, view.box).evidence.assignment.ravel().tolist()
    name = (*shown.name[:-1], "crop")  # the last is the paint, which leaves the crop as it was
    data = {
        "picture": blocks.drawn(name, partial(ImageOps.contain, evidence.seen, (SIDE, SIDE))),
        "aspect": evidence.seen.width / evidence.seen.height,
        "rows": evidence.assignment.shape[0],
        "columns": evidence.assignment.shape[1],
        "assignment": "".join(NOBODY if own < 0 else str(own) for own in evidence.assignment.ravel()),
        "parts": [{"name": name, "colour": concept_colour(k)} for k, name in enumerate(names)],
    }
    components.mount(Path(__file__).with_name("brush.js"), f"brush-{hash((name, names))}", data, painted)
    blocks.note("Choose a part, then paint what belongs to it. The model looks at the parts again.")
