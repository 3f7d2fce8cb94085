"""The controls that narrow Gallery's list. Each is a field of the view, and so part of the address."""

from collections.abc import Mapping

import streamlit as st

from partwise.evaluation.report import BINS
from partwise.evaluation.selection import Selection, commonest_confusions
from partwise.evaluation.table import ImageTable, Verdicts
from partwise_dashboard.state import View
from partwise_dashboard.text import plain
from partwise_dashboard.views.gallery.links import FILTERS, set_filters

SUGGESTED = 4  # confusions
SORTS = {"worst": "Worst first", "most-sure": "Most sure first", "least-sure": "Least sure first"}
CONFIDENCES = {bin: f"{bin / BINS:.0%} to {(bin + 1) / BINS:.0%}" for bin in reversed(range(BINS))}


def choose(view: View, table: Verdicts) -> Selection:
    card, whole = view.model.card, isinstance(table, ImageTable)
    labels, forks = dict(enumerate(card.labels)), dict(reversed(list(enumerate(view.model.node_names))))
    with st.container(horizontal=True, vertical_alignment="bottom", key="gallery-filters"):
        _pick(view, "label", "True class", labels)
        _pick(view, "verdict", "Verdict", labels)
        _pick(view, "group", "Group", {n: name for n, name in forks.items() if n not in labels or n == view.group})
        if whole:
            _pick(view, "blamed", "Most to blame", dict(enumerate(card.concepts)))
            _pick(view, "bin", "Confidence", CONFIDENCES)
            st.selectbox("Order", SORTS, format_func=SORTS.__getitem__, **view.bind("sort", resets=("page",)))
    selection = Selection(view.label, view.verdict, view.group, view.outcome, view.blamed, view.bin, view.sort)
    with st.container(horizontal=True, vertical_alignment="center"):
        outcome = view.bind("outcome", resets=("page",))
        outcome["label_visibility"] = "collapsed"
        st.segmented_control("Outcome", ["all", "right", "wrong"], format_func=str.title, required=True, **outcome)
        if any(getattr(view, name) != View.model_fields[name].default for name in FILTERS):
            st.button("Clear the filters", on_click=set_filters, args=(view,), type="tertiary")
        else:
            _suggest(view, table)
    return selection


def _pick(view: View, field: str, label: str, names: Mapping[int, str]) -> None:
    st.selectbox(label, list(names), None, names.__getitem__, placeholder="Any", **view.bind(field, resets=("page",)))


def _suggest(view: View, table: Verdicts) -> None:
    labels = view.model.card.labels
    for true, verdict, images in commonest_confusions(table, SUGGESTED):
        text, filters = f"{labels[true]} → {labels[verdict]}, {images:,}", {"label": true, "verdict": verdict}
        st.button(plain(text), f"confusion-{true}-{verdict}", on_click=set_filters, args=(view,), kwargs=filters)
