"""The section that sets the model against a second one, image by image."""

import streamlit as st

from partwise.charts.theme import ACCENT, CONTRAST, share_bars
from partwise.evaluation.pairing import Pairing
from partwise.evaluation.report import Report
from partwise_dashboard.server import models
from partwise_dashboard.session.state import View
from partwise_dashboard.views import data_notice, pickers
from partwise_dashboard.views.gallery.filters import link_to_photos
from partwise_dashboard.views.gallery.results import paired
from partwise_dashboard.widgets import blocks, plain


def show(view: View, report: Report) -> None:
    names = pickers.model_names()
    others = [key for key in names if key != view.key and not models.card(key).wrapped]
    if view.versus not in others:
        view.versus = None
    st.selectbox("Compare with", others, None, names.__getitem__, width=320, **view.bind("versus"))
    if view.versus is None:
        blocks.note("The two are compared on the labelled test photos that they share.")
    elif shared := paired(view):
        _show_difference(view, shared[1], names[view.key], names[view.versus])
    else:
        st.info("These two have no labelled test photos in common. Run these on one folder, and reload the page.")
        both = [data_notice.evaluate_command(view, model_key=key) for key in (view.key, view.versus)]
        st.code("\n".join(both), language=None, wrap_lines=True)


def _show_difference(view: View, pairing: Pairing, first: str, second: str) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        title = f"Which does better on the {len(pairing.rows):,} test photos that they share?"
        scores = [pairing.first_right.mean(), pairing.second_right.mean()]
        blocks.chart(share_bars(title, [first, second], scores, [ACCENT, CONTRAST]))
        st.markdown(plain(pairing.sentence(first, second)))
        classes = [len(models.card(key).classes) for key in (view.key, view.versus) if key]
        if classes[0] != classes[1]:
            blocks.note(f"{first} chooses among {classes[0]:,} classes, and {second} among {classes[1]:,}.")
    with right, st.container(gap="xsmall"):
        blocks.question("Where do they part?")
        for winner, name, rows in (("this", first, pairing.only_first), ("versus", second, pairing.only_second)):
            link_to_photos(view, f"Only {name} is right: {len(rows):,}", winner=winner)
        both, neither = pairing.first_right & pairing.second_right, ~(pairing.first_right | pairing.second_right)
        blocks.note(f"Both are right on {both.sum():,}, and both wrong on {neither.sum():,}.")
