"""The photo on Explain: its parts, their switches, and the tools that correct them."""

from functools import partial

import streamlit as st
from PIL import Image

from partwise.charts.theme import concept_colour
from partwise.explain.glossary import GLOSSARY
from partwise.images import data_url
from partwise_dashboard.session.address import Correction, Subject
from partwise_dashboard.session.photos import Photo
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import answer, pickers
from partwise_dashboard.views.explain import tools
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks, plain

HEIGHT = "min(27rem, 52vh)"
TOOLS = {"parts": "Parts", "photo": "Plain photo", "repaint": "Repaint", "box": "Draw a box"}
FACE_BUTTONS = 8  # more faces than this are offered in a list


def show(view: View, shown: Explained) -> None:
    offered = [tool for tool in TOOLS if tools.reads_patches(view) or tool != "repaint"]
    tool = view.tool if view.tool in offered else "parts"
    picker = bound("tool", tool, lambda tool: setattr(view, "tool", tool))
    st.segmented_control(
        "Picture", offered, format_func=TOOLS.__getitem__, required=True, label_visibility="collapsed", **picker
    )
    with st.container(gap="xsmall"):
        match tool:
            case "parts":
                answer.partition(shown, HEIGHT)
            case "photo":
                answer.plain_photo(shown, HEIGHT)
            case "repaint":
                tools.brush(view, shown)
            case "box":
                tools.box(view, shown.photo)
        if tool in ("parts", "photo"):
            _choose_concepts(view)
        tools.undo(view, shown)
    answer.credit(shown)
    if view.model.reads_faces:
        _choose_face(view, shown)


def offer_box(view: View, photo: Photo) -> None:
    st.title("No face was found", anchor=False)
    blocks.warning(f"No face was found in {photo.name}. If there is one, frame it from forehead to chin.")
    blocks.note(" ".join(photo.notes))
    tools.box(view, photo)


def _choose_concepts(view: View) -> None:
    """The switches are also the key to the colours."""

    def keep(kept: list[int]) -> None:
        view.hidden = frozenset(concepts) - set(kept)

    names = view.model.card.concepts
    concepts = range(len(names))
    st.pills(
        "Tap a part to switch it off, or on again",
        concepts,
        selection_mode="multi",
        format_func=lambda concept: f"![]({_dot(concept)}) {plain(names[concept])}",
        help=GLOSSARY["hidden"],
        **bound("concepts", [concept for concept in concepts if concept not in view.hidden], keep),
    )


def _dot(concept: int) -> str:
    circle = f'<circle cx="6" cy="6" r="6" fill="{concept_colour(concept)}"/>'
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="12" height="12">{circle}</svg>'
    return data_url(svg.encode(), "svg+xml")


def _choose_face(view: View, shown: Explained) -> None:
    faces, evidence = [subject.face for subject in pickers.subjects(view, shown.photo)], shown.explanation.evidence
    with st.container(horizontal=True, vertical_alignment="top"):
        seen = blocks.drawn((*shown.name, "seen"), partial(evidence.seen.resize, (192, 192), Image.Resampling.NEAREST))
        st.image(seen, "What the model saw", width=132)
        if len(faces) < 2:
            return
        with st.container(gap="xsmall", key="faces"):
            st.html(_numbered(view, shown.photo, faces))
            picker = bound("face", view.face, lambda face: view.show(shown.photo.key, face, view.hidden))
            picker["format_func"] = lambda face: f"Face {face + 1}"
            framed = len(faces) - len(shown.photo.faces)
            label = f"{len(shown.photo.faces)} face{'s' * (len(shown.photo.faces) != 1)} found"
            label += f", and {framed} framed by hand" * bool(framed)
            if len(faces) <= FACE_BUTTONS:
                st.pills(label, faces, required=True, **picker)
            else:
                st.selectbox(label, faces, **picker)


def _numbered(view: View, photo: Photo, faces: list[int]) -> str:
    """The whole photo, with a frame on each face. The numbers are text, so they stay legible at any size."""
    (width, height), found, frames = photo.image().size, photo.faces, []
    for face in faces:
        framed = view.shelf.corrections.get(Subject(photo.key, face), Correction()).box
        left, top, right, bottom = framed or found[face]
        inset = " ".join(f"{max(share, 0):.2%}" for share in (top, 1 - right, 1 - bottom, left))
        frames.append(f'<span class="{"open" * (face == view.face)}" style="inset: {inset}"><b>{face + 1}</b></span>')
    tallest = 9 if len(faces) <= FACE_BUTTONS else 18  # rem
    image = f'<img src="{tools.whole_photo(photo)}" alt="The photo, with each face numbered">'
    return f'<div class="faces" style="max-width: {tallest * width / height:.1f}rem">{image}{"".join(frames)}</div>'
