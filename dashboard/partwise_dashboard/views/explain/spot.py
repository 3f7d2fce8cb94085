"""The deciding spot on a page: enlarged, with what it is worth, and a button that erases it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from partwise.charts import pictures
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise.explain.spot import Spot
from partwise_dashboard.session import state
from partwise_dashboard.session.address import Correction
from partwise_dashboard.session.photos import erasing
from partwise_dashboard.session.state import View
from partwise_dashboard.views import pickers
from partwise_dashboard.views.explain import tools
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks, plain

HEIGHT = "20rem"


def reserve(view: View, shown: Explained) -> Callable[[], None]:
    """Keeps a place for the spot. What it returns looks for the spot, so call that once the rest is drawn."""
    blocks.question("Where exactly?", GLOSSARY["spot"])
    unpainted = shown
    if view.paint:
        unpainted = pickers.explained_by(view.model, shown.photo, view.face, view.hidden, Correction(view.box))
        unpainted = replace(unpainted, rivals=shown.rivals)
    place = st.empty()

    def fill() -> None:
        state.write_address()  # which must not wait either
        spot = unpainted.reading.spot(unpainted.explanation, unpainted.rival)
        if unpainted.reading.erases_spot(view.paint) and pickers.SPOT_ERASED not in shown.edits:
            st.rerun()  # a link's paint has turned out to be the spot, which the page above did not know
        with place.container(gap="xsmall"):
            _show(view, shown, unpainted, spot)

    if not tools.reads_patches(view):
        place.caption("This model's experts are not given patches of their own, so no spot can be marked.")
    elif unpainted.reading.knows_spot(unpainted.explanation, unpainted.rival):
        fill()
    elif view.paint and view.tool == "repaint":  # the brush must stay quick
        place.caption("The spot is not looked for while you repaint.")
    else:
        place.html(f'<p class="waiting" style="height: {HEIGHT}">Looking for the spot…</p>')
        return fill
    return lambda: None


def _picture(shown: Explained, spot: Spot) -> None:
    name = (*shown.name, "spot", spot.patches.tobytes())
    enlarged = blocks.drawn(name, partial(pictures.spot, shown.explanation.evidence, spot.patches))
    blocks.picture(enlarged, f"The deciding spot in the {spot.concept}, enlarged", HEIGHT)


def _show(view: View, shown: Explained, unpainted: Explained, spot: Spot | None) -> None:
    erased = () if spot is None else erasing(spot.patches)
    story = unpainted.story
    if view.paint and view.paint != erased:
        blocks.note("The spot is marked only in the model's own parts. Undo the repainting to see it.")
    elif story.heard and story.heard[0].lacking:
        st.markdown(
            plain(f"Nowhere: what counted most is that it looked for the {story.heard[0].name}, and found none.")
        )
    elif spot is None:
        part = "".join(f" in the {concept.name}" for concept in story.heard[:1])
        st.markdown(plain(f"No one spot stands out{part}, so nothing is marked."))
    elif view.paint:
        _picture(unpainted, spot)
        st.markdown(f"With the spot: {plain(story.brief)}. Without it: **{plain(shown.story.brief)}**.")
        st.button("Put the spot back", on_click=view.reset, args=["paint"], icon=":material/undo:")
    else:
        _picture(unpainted, spot)
        st.markdown(plain(sentences.spot_effect(spot, story.rival)))
        key = f"erase-{hash((shown.name, erased)):x}"
        st.button("Erase the spot", key, on_click=setattr, args=[view, "paint", erased], icon=":material/ink_eraser:")
