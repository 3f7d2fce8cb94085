"""The sections that repeat the papers' experiments."""

import plotly.graph_objects as go
import streamlit as st

from partwise.charts import evaluation as charts
from partwise.evaluation.published import PUBLISHED
from partwise.evaluation.report import Report
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.session.state import View
from partwise_dashboard.widgets import blocks


def show_weights(view: View, report: Report) -> None:
    card = view.model.card
    figures = [charts.weights_by_gamma(card.concepts, report.weights_by_gamma, ours=True)]
    if paper := PUBLISHED.get(card.dataset):
        quoted = {gamma: list(weights.values()) for gamma, weights in paper.weights.items()}
        figures.append(charts.weights_by_gamma(list(paper.weights["1"]), quoted, ours=False))
    _side_by_side(*figures)
    blocks.note("Mean test weights of two gates fitted afresh on the same experts.", GLOSSARY["gamma"])
    credit_paper(view)
    if parts := report.parts:
        blocks.question("How well do the parts match the keypoints that people marked?")
        for name, score in {"NMI": parts.nmi, "ARI": parts.ari, "Keypoint error": parts.keypoint_error}.items():
            st.markdown(f"**{name}: {100 * score:.1f}.** {GLOSSARY[name.lower()]}")


def show_curves(view: View, report: Report) -> None:
    paper = PUBLISHED.get(view.model.card.dataset)
    _side_by_side(charts.curves(report, paper, "add"), charts.curves(report, paper, "remove"))
    credit_paper(view)


def show_rules(view: View, report: Report) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.rules(report))
    with right:
        st.markdown("\n".join(f"- **{name}.** {GLOSSARY[rule]}" for rule, name in charts.RULE_NAMES.items()))
        blocks.note(GLOSSARY["NBDT"] + " This model has no layer trained for it." * (view.model.usual_rule == "exact"))


def show_training(view: View, report: Report) -> None:
    _side_by_side(*(charts.training(stage, terms) for stage, terms in report.training_curves.items()))


def credit_paper(view: View) -> None:
    if published := PUBLISHED.get(view.model.card.dataset):
        blocks.note(f"Grey figures are those of the paper that the method comes from, in its {published.tables}.")


def _side_by_side(*figures: go.Figure) -> None:
    columns = st.columns(2, gap="large")
    for number, figure in enumerate(figures):
        with columns[number % 2]:
            blocks.chart(figure)
