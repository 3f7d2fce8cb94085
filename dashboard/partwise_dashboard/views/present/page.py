"""The open photo's slides, filling the window."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st

from partwise.charts import slides
from partwise.charts.hierarchy import model_drawing
from partwise.evaluation.dissent import Dissent, dissent
from partwise.evaluation.findings import Audit, read_audit
from partwise.evaluation.image_table import ImageTable
from partwise.images import PhotoError
from partwise_dashboard import navigation
from partwise_dashboard.server import access, models
from partwise_dashboard.session import examples, state
from partwise_dashboard.session.state import View
from partwise_dashboard.views import compare, pickers
from partwise_dashboard.views.gallery.results import results
from partwise_dashboard.views.hierarchy import path
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.views.present.reports import exhibit
from partwise_dashboard.widgets import components

LEAVING, TURNS = "slides-leaving", "slides-turns"


def render() -> None:
    view = state.current()
    if st.session_state.pop(LEAVING, False):
        view.step = 0
        navigation.go_to("Explain")
    if (shown := pickers.shown(view)) is None:
        st.info("There is nothing to present yet. Open a photo on Explain, and then present it here.")
        return
    second = compare.picked(view)
    subjects = [(each.name, sorted(each.explanation.hidden), each.rivals) for each in (shown, second) if each]
    card = view.model.card
    audit = read_audit(view.model.folder, card, users=access.is_owner())
    name = (view.key, models.data_key(view.key), access.is_owner(), card.concepts, card.nodes, subjects, repr(audit))
    data = {
        "html": _slides(name, view, shown, second, audit),
        "step": view.step,
        "turns": st.session_state.get(TURNS, 0),
    }
    st.html(Path(__file__).with_suffix(".css"))
    st.html(f"<style>{slides.STYLE}</style>")
    components.mount(Path(__file__).with_name("remote.js"), "slides", data, partial(_heard, view), slides.SCRIPT)


def _heard(view: View, event: dict[str, Any]) -> None:
    st.session_state[LEAVING] = "leave" in event
    if isinstance(step := event.get("step"), int) and step >= 0:
        view.step, st.session_state[TURNS] = step, event.get("turns")


@st.cache_data(show_spinner="Making the slides…", max_entries=20, ttl=600)
def _slides(
    name: tuple[object, ...], _view: View, _shown: Explained, _second: Explained | None, _audit: Audit | None
) -> str:
    """`name` must hold all that they depend on."""
    model, report, (counts, mistaken) = _view.model, _view.report, _dissent(_view)
    drawn = model_drawing(model.card, report, "exact", path.contact_sheet(_view))
    first, others = exhibit(_shown), [exhibit(each, with_spot=False) if each else None for each in (_second, mistaken)]
    sections = slides.slides(first, slides.Background(model.card, report, _audit, counts, drawn), *others)
    albums = "".join(each.album.style("partwise-slides") for each in (first, *others) if each)
    return f"<style>{albums}</style>{sections}"


def _dissent(view: View) -> tuple[Dissent | None, Explained | None]:
    """With the test photo of its example, if this visitor may see one."""
    if view.report is None or not isinstance((found := results(view.key)).table, ImageTable):
        return None, None
    counts = dissent(found.table, np.array([photo is not None for photo in found.photos], bool))
    if counts.example and (key := found.photos[counts.example.row]):
        with suppress(PhotoError):  # the slide then gives its figures alone
            if (photo := examples.photo(view.key, key)).subjects:
                return counts, pickers.explained_by(view.model, photo, 0)
    return counts, None
