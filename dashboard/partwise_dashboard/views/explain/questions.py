"""The questions that follow a verdict: why not another class, and what if a part were missing."""

import streamlit as st

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain


def why_not(view: View, shown: Explained) -> None:
    """The sentence, the bars, the cards and the spot all follow this choice."""
    labels, others = view.model.card.labels, shown.explanation.ranking[1:]
    picker = bound("rival", shown.rival, lambda label: setattr(view, "rival", label))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Why not…**", width="content", help=GLOSSARY["pull"])
        st.selectbox("Why not…", others, format_func=labels.__getitem__, label_visibility="collapsed", **picker)


def what_if(view: View, explanation: Explanation) -> None:
    if report := view.report:
        weights, curves, sets = st.columns([4, 5, 3], gap="medium")
        with weights:
            blocks.chart(charts.gate_weights(explanation, [concept.mean_weight for concept in report.concepts]))
    else:
        curves = sets = st.container()
    if explanation.unfamiliar:
        with curves:
            blocks.note("The curves are left out: the model's probabilities mean little for an unfamiliar photo.")
        return
    with curves:
        blocks.chart(charts.ablation_curves(explanation, view.order))
    with sets:
        blocks.question("What is enough, and what would flip it?", GLOSSARY["curves"])
        st.markdown(plain(" ".join(sentences.smallest_sets(explanation))))
        if report:
            terms = f"{GLOSSARY['weight']} {GLOSSARY['share']}"
            picker = view.bind("order")
            st.segmented_control(
                "Order of the curves",
                ("weight", "share"),
                required=True,
                format_func="By {}".format,
                help=terms,
                **picker,
            )
