"""The open photo's slides, filling the window."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from partwise.charts import pictures, slides
from partwise.charts.hierarchy import model_drawing
from partwise.errors import PartwiseError
from partwise.evaluation.dissent import Mistake, dissent
from partwise.evaluation.stored import read_audit
from partwise.evaluation.table import ImageTable
from partwise.images import data_url
from partwise_dashboard import access, components, examples, models, navigation, state
from partwise_dashboard.state import View
from partwise_dashboard.views import choosing, compare
from partwise_dashboard.views.choosing import Shown
from partwise_dashboard.views.gallery.results import results
from partwise_dashboard.views.hierarchy import path
from partwise_dashboard.views.present.reports import exhibit

LEAVING, TURNS = "slides-leaving", "slides-turns"


def render() -> None:
    view = state.current()
    if st.session_state.pop(LEAVING, False):
        view.step = 0
        navigation.go_to("Explain")
    if (shown := choosing.shown(view)) is None:
        st.info("There is nothing to present yet. Open a photo on Explain, and then present it here.")
        return
    second = compare.picked(view)
    subjects = [(each.name, sorted(each.explanation.hidden), each.rivals) for each in (shown, second) if each]
    card = view.model.card
    name = (view.key, models.data_key(view.key), access.is_owner(), card.concepts, card.nodes, subjects)
    data = {"html": _slides(name, view, shown, second), "step": view.step, "turns": st.session_state.get(TURNS, 0)}
    st.html(Path(__file__).with_suffix(".css"))
    st.html(f"<style>{slides.STYLE}</style>")
    components.mount(Path(__file__).with_name("remote.js"), "slides", data, partial(_heard, view), slides.SCRIPT)


def _heard(view: View, event: dict[str, Any]) -> None:
    st.session_state[LEAVING] = "leave" in event
    if isinstance(step := event.get("step"), int) and step >= 0:
        view.step, st.session_state[TURNS] = step, event.get("turns")


@st.cache_data(show_spinner="Making the slides…", max_entries=20, ttl=600)
def _slides(name: tuple[object, ...], _view: View, _shown: Shown, _second: Shown | None) -> str:
    """`name` must hold all that they depend on."""
    exhibits = [exhibit(each) for each in (_shown, _second) if each]
    sections = slides.slides(exhibits[0], _background(_view), *exhibits[1:])
    return "".join(f"<style>{each.album.style('partwise-slides')}</style>" for each in exhibits) + sections


def _background(view: View) -> slides.Background:
    """With the test images that this visitor may see."""
    model, report, found = view.model, models.report(view.key), results(view.key)
    counts, picture = None, ""
    if isinstance(found.table, ImageTable):
        counts = dissent(found.table, np.array([photo is not None for photo in found.photos], bool))
        if counts.example and (key := found.photos[counts.example.row]):
            picture = _mistake_picture(view, key, counts.example)
    audit = read_audit(model.folder, model.card, users=access.is_owner())
    drawn = model_drawing(model.card, report, "exact", path.contact_sheet(view))
    return slides.Background(model.card, report, audit, counts, drawn, picture)


def _mistake_picture(view: View, key: str, mistake: Mistake) -> str:
    try:
        photo = examples.photo(view.key, key)
    except PartwiseError:  # the slide then gives its figures alone
        return ""
    if not photo.subjects:
        return ""
    return data_url(
        pictures.overlay(choosing.explained_by(view.model, photo, 0).explanation, striped=mistake.dissenting)
    )
