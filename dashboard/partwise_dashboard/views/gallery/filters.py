"""Gallery's filters: the ways in from other pages, and the controls. Each filter is a field of the view."""

from collections.abc import Mapping

import streamlit as st

from partwise.evaluation.image_table import ImageTable
from partwise.evaluation.report import BINS
from partwise_dashboard import navigation
from partwise_dashboard.session.state import View
from partwise_dashboard.views.gallery.results import Results
from partwise_dashboard.widgets import plain

FILTERS = ("label", "verdict", "group", "outcome", "blamed", "bin", "winner")
SORTS = {"worst": "Worst first", "most-sure": "Most sure first", "least-sure": "Least sure first"}
CONFIDENCES = {bin: f"{bin / BINS:.0%} to {(bin + 1) / BINS:.0%}" for bin in reversed(range(BINS))}
CONFIDENCES[BINS - 1] = f"Over {1 - 1 / BINS:.0%}"  # no verdict is ever called 100% sure


def set_filters(view: View, **filters: object) -> None:
    """These, and no others."""
    view.reset(*FILTERS, "page")
    for name, value in filters.items():
        setattr(view, name, value)


def open_photos(view: View, **filters: object) -> None:
    set_filters(view, **filters)
    navigation.go_to("Gallery")


def link_to_photos(view: View, text: str, **filters: object) -> None:
    if st.button(plain(text), icon=":material/photo_library:", type="tertiary"):
        open_photos(view, **filters)


def show(view: View, results: Results) -> None:
    table, outcomes = results.table, _outcomes(results)
    with st.container(horizontal=True, vertical_alignment="bottom", key="gallery-filters"):
        for field, (label, names) in _choices(view, results).items():
            picker = view.bind(field, resets=("page",))
            st.selectbox(label, list(names), None, names.__getitem__, placeholder="Any", **picker)
        if isinstance(table, ImageTable):
            st.selectbox("Order", SORTS, format_func=SORTS.__getitem__, **view.bind("sort", resets=("page",)))
    with st.container(horizontal=True, vertical_alignment="center"):
        outcome = view.bind("outcome", resets=("page",))
        outcome["label_visibility"] = "collapsed"
        st.segmented_control("Outcome", outcomes, format_func=outcomes.__getitem__, required=True, **outcome)
        _offer_to_clear(view)


def describe(view: View, results: Results) -> None:
    """In place of the controls, where there are no photos: what the link that led here asked for."""
    chosen = [(label, names.get(getattr(view, field))) for field, (label, names) in _choices(view, results).items()]
    chosen += [("Outcome", _outcomes(results)[view.outcome])] * (view.outcome != "all")
    with st.container(horizontal=True, vertical_alignment="center"):
        for label, name in chosen:
            if name:
                st.markdown(f"{label}: **{plain(name)}**", width="content")
        _offer_to_clear(view)


def _outcomes(results: Results) -> dict[str, str]:
    return {"all": "All", "right": results.words.right.capitalize(), "wrong": results.words.wrong.capitalize()}


def _choices(view: View, results: Results) -> dict[str, tuple[str, Mapping[int, str]]]:
    """Each field's label, and the names of its values."""
    card, nodes = view.model.card, reversed(list(enumerate(view.model.node_names)))
    labels = dict(enumerate(card.labels))
    groups = {node: name for node, name in nodes if node not in labels or node == view.group}
    true_class = results.words.true_class.capitalize()
    choices = {"label": (true_class, labels), "verdict": ("Verdict", labels), "group": ("Group in the tree", groups)}
    if isinstance(results.table, ImageTable):
        choices |= {
            "blamed": ("Part most to blame", dict(enumerate(card.concepts))),
            "bin": ("How sure it was", CONFIDENCES),
        }
    return dict(choices)


def _offer_to_clear(view: View) -> None:
    if any(getattr(view, name) != View.model_fields[name].default for name in FILTERS):
        st.button("Clear the filters", on_click=set_filters, args=(view,), type="tertiary")
