"""The sections that repeat the papers' experiments."""

import streamlit as st

from partwise.charts import evaluation as charts
from partwise.charts import tables
from partwise.evaluation.published import PUBLISHED
from partwise.evaluation.report import Report
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.session.state import View
from partwise_dashboard.views.evaluation.layout import credit_paper, short_table, side_by_side
from partwise_dashboard.widgets import blocks


def show_weights(view: View, report: Report) -> None:
    card = view.model.card
    figures = [charts.weights_by_gamma(card.concepts, report.weights_by_gamma, ours=True)]
    if paper := PUBLISHED.get(card.dataset):
        quoted = {gamma: list(weights.values()) for gamma, weights in paper.weights.items()}
        figures.append(charts.weights_by_gamma(list(paper.weights["1"]), quoted, ours=False))
    side_by_side(*figures)
    blocks.note("Mean test weights of two gates fitted afresh on the same experts.", GLOSSARY["gamma"])
    credit_paper(view)
    short_table("How does each part do?", tables.concepts(card, report))
    if parts := report.parts:
        figures_by_name = {"NMI": parts.nmi, "ARI": parts.ari, "Keypoint error": parts.keypoint_error}
        rows = [
            {"Measure": n, "Score": f"{100 * x:.1f}", "Meaning": GLOSSARY[n.lower()]}
            for n, x in figures_by_name.items()
        ]
        short_table("How well do the parts match the keypoints that people marked?", rows)


def show_curves(view: View, report: Report) -> None:
    paper = PUBLISHED.get(view.model.card.dataset)
    side_by_side(charts.curves(report, paper, "add"), charts.curves(report, paper, "remove"))
    credit_paper(view)


def show_rules(view: View, report: Report) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.rules(report))
    with right:
        gap = 100 * (report.rules["nbdt-soft"] - report.accuracy)
        lead = f"{abs(gap):.1f} points {'above' if gap > 0 else 'below'}" if round(gap, 1) else "level with"
        layer = (
            "They read a last layer of their own, trained with the tree, which the verdict does not use."
            if view.model.usual_rule == "nbdt-soft"
            else "This model has no last layer that was trained for them. Train it again to get one."
        )
        st.markdown(f"**When the tree decides, by NBDT's soft rule, it scores {lead} the verdict.**")
        st.markdown(f"Under NBDT's rules, each fork answers its own question. {layer}")
        blocks.note(
            "Under the exact rules, a fork only adds up the verdict's probabilities. A soft rule takes the likeliest "
            "whole path, and a hard one the likelier side at each fork, without looking back."
        )


def show_training(view: View, report: Report) -> None:
    side_by_side(*(charts.training(stage, terms) for stage, terms in report.training_curves.items()))
    if len(report.supervision) > 1:
        title = "What did a tree loss on the experts cost, on the validation photos?"
        short_table(title, tables.supervision(report))
