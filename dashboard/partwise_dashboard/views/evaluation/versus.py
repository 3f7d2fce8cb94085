"""The section that sets the model against a second one, image by image."""

import streamlit as st

from partwise.charts import evaluation as charts
from partwise.evaluation.pairing import Pairing
from partwise.evaluation.report import Report
from partwise_dashboard import blocks, models
from partwise_dashboard.state import View
from partwise_dashboard.text import plain
from partwise_dashboard.views import choosing, commands
from partwise_dashboard.views.gallery import open_photos
from partwise_dashboard.views.gallery.results import pairing


def show(view: View, report: Report) -> None:
    names = choosing.model_names()
    others = [key for key in names if key != view.key]
    if view.versus not in others:
        view.versus = None
    st.selectbox("Compare with", others, None, names.__getitem__, width=320, **view.bind("versus"))
    if view.versus is None:
        blocks.note("The two are compared on the test images that they share.")
    elif paired := pairing(view):
        _show_difference(view, paired, names[view.key], names[view.versus])
    else:
        st.info("These two have no test images in common. To test both on the same, run these, and reload the page.")
        both = [commands.evaluate(view, model_key=key) for key in (view.key, view.versus)]
        st.code("\n".join(both), language=None, wrap_lines=True)


def _show_difference(view: View, paired: Pairing, first: str, second: str) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.two_models({first: paired.first_right, second: paired.second_right}))
        st.markdown(plain(paired.sentence(first, second)))
        classes = [len(models.card(key).classes) for key in (view.key, view.versus) if key]
        if classes[0] != classes[1]:
            blocks.note(f"{first} chooses among {classes[0]:,} classes, and {second} among {classes[1]:,}.")
    with right, st.container(gap="xsmall"):
        blocks.question("Where do they part?")
        for winner, name, rows in (("this", first, paired.only_first), ("versus", second, paired.only_second)):
            text = plain(f"Only {name} is right: {len(rows):,}")
            if st.button(text, f"winner-{winner}", icon=":material/photo_library:", disabled=not len(rows)):
                open_photos(view, winner=winner)
        both, neither = paired.first_right & paired.second_right, ~(paired.first_right | paired.second_right)
        blocks.note(f"Both are right on {both.sum():,}, and both wrong on {neither.sum():,}.")
