"""The photo on Explain: its parts, their switches, and the tools that correct them."""

import base64
from functools import partial

import streamlit as st
from PIL import Image

from partwise.charts import pictures
from partwise.charts.theme import concept_colour
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import blocks
from partwise_dashboard.photos import Photo
from partwise_dashboard.state import View, bound
from partwise_dashboard.text import plain
from partwise_dashboard.views import answer
from partwise_dashboard.views.choosing import Shown
from partwise_dashboard.views.explain import tools

HEIGHT = "min(27rem, 52vh)"
TOOLS = {"parts": "Parts", "photo": "Plain photo", "repaint": "Repaint", "box": "Draw a box"}
FACE_BUTTONS = 8  # more faces than this are offered in a list


def show(view: View, shown: Shown) -> None:
    isolated = view.model.card.recipe.expert_kind != "pooled"
    offered = [tool for tool in TOOLS if isolated or tool != "repaint"]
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
                tools.box(view, shown.photo, shown)
        if tool in ("parts", "photo"):
            _choose_concepts(view)
    answer.credit(shown)
    if view.model.reads_faces:
        _choose_face(view, shown)


def offer_box(view: View, photo: Photo) -> None:
    st.title("No face was found", anchor=False)
    blocks.warning(f"No face was found in {photo.name}. If there is one, frame it from forehead to chin.")
    blocks.note(" ".join(photo.notes))
    tools.box(view, photo, None)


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
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"


def _choose_face(view: View, shown: Shown) -> None:
    def pick(face: int) -> None:
        hidden = view.hidden
        view.show(view.photo, face)
        view.hidden = hidden

    boxes, evidence = shown.photo.faces, shown.explanation.evidence
    with st.container(horizontal=True, vertical_alignment="top"):
        seen = blocks.drawn((*shown.name, "seen"), partial(evidence.seen.resize, (192, 192), Image.Resampling.NEAREST))
        st.image(seen, "What the model saw", width=132)
        if len(boxes) > 1:
            marked = blocks.drawn((*shown.name, "marked"), partial(pictures.marked, evidence.photo, boxes, view.face))
            st.image(marked, width=200 if len(boxes) <= FACE_BUTTONS else 400, alt="The photo, with each face numbered")
            picker = bound("face", view.face, pick)
            picker["format_func"] = lambda face: f"Face {face + 1}"
            if len(boxes) <= FACE_BUTTONS:
                st.pills(f"{len(boxes)} faces found", range(len(boxes)), required=True, **picker)
            else:
                st.selectbox(f"{len(boxes)} faces found", range(len(boxes)), **picker)
