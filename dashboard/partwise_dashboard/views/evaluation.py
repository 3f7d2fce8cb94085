"""The Evaluation page: the paper's tables and figures for this model, from its report alone."""

import plotly.graph_objects as go
import streamlit as st

from partwise.charts import evaluation as charts
from partwise.checkpoint.card import Card
from partwise.evaluation.published import PUBLISHED, Published
from partwise.evaluation.report import Report
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import models
from partwise_dashboard.state import bound
from partwise_dashboard.text import plain
from partwise_dashboard.views import blocks, choosing


def render() -> None:
    view = choosing.page_top("Evaluation")
    card, report = view.model.card, models.report(view.key)
    _show_headline(report)
    sections = {
        "Accuracy": _show_accuracy,
        "Weights": _show_weights,
        "Adding and removing": _show_curves,
        "Tree rules": _show_rules,
        "Calibration": _show_calibration,
        "Confusion": _show_confusion,
        "Training": _show_training,
    }
    paper = PUBLISHED.get(card.dataset)
    if view.section not in sections:
        view.section = None
    opened = bound("section", view.section or "Accuracy", lambda section: setattr(view, "section", section))
    for tab, show in zip(st.tabs(list(sections), **opened), sections.values(), strict=True):
        if tab.open:
            with tab:
                show(card, report, paper)
    if paper:
        blocks.note(f"Grey figures are the concept-experts paper's own, from its {paper.tables}.")


def _show_headline(report: Report) -> None:
    with st.container(horizontal=True):
        st.metric("Test accuracy", f"{report.accuracy:.1%}", help=f"On {report.images:,} test images.")
        st.metric("Black box", f"{report.black_box.accuracy:.1%}", help=GLOSSARY["black box"])
        st.metric("Calibration error", f"{report.calibration.error:.1%}", help=GLOSSARY["calibration"])
        if parts := report.parts:
            st.metric("Keypoint NMI", f"{100 * parts.nmi:.1f}", help=GLOSSARY["nmi"])
            st.metric("Keypoint ARI", f"{100 * parts.ari:.1f}", help=GLOSSARY["ari"])
            st.metric("Keypoint error", f"{100 * parts.keypoint_error:.1f}", help=GLOSSARY["keypoint error"])
    if not report.parts:
        blocks.note("Part quality is measured against keypoints, which this data set does not have.")
    for warning in report.warnings:
        st.warning(plain(warning))


def _show_accuracy(card: Card, report: Report, paper: Published | None) -> None:
    _side_by_side(charts.accuracy(card, report, paper), charts.class_accuracy(card, report))
    st.markdown(plain(f"{report.black_box.sentence} The black box is {report.black_box.method}."))
    if report.duplicates and (without := report.accuracy_without_duplicates) is not None:
        st.markdown(f"Without the {report.duplicates} test images that copy a training image: {without:.1%}.")


def _show_weights(card: Card, report: Report, paper: Published | None) -> None:
    figures = [charts.weights_by_gamma(card.concepts, report.weights_by_gamma, ours=True)]
    if paper:
        quoted = {gamma: list(weights.values()) for gamma, weights in paper.weights.items()}
        figures.append(charts.weights_by_gamma(list(paper.weights["1"]), quoted, ours=False))
    _side_by_side(*figures)
    blocks.note("Mean test weights of two gates fitted afresh on the same experts.", GLOSSARY["gamma"])


def _show_curves(card: Card, report: Report, paper: Published | None) -> None:
    _side_by_side(charts.curves(report, paper, "add"), charts.curves(report, paper, "remove"))


def _show_rules(card: Card, report: Report, paper: Published | None) -> None:
    blocks.chart(charts.rules(report))
    blocks.question("What did tree supervision do to validation accuracy?", GLOSSARY["rule"])
    rows = [
        {"Tree-loss weight": f"{trial.weight:g}" + " (chosen)" * trial.chosen}
        | {name: f"{trial.rules[rule]:.1%}" for rule, name in charts.RULE_NAMES.items()}
        for trial in report.supervision
    ]
    st.table(rows, hide_index=True)


def _show_calibration(card: Card, report: Report, paper: Published | None) -> None:
    _side_by_side(charts.calibration(report))
    st.markdown(f"The unfamiliar warning appears on {report.unfamiliar_rate:.1%} of test images.")
    if report.left_out_warning_rate is not None:
        st.markdown(
            f"Fitted without a tenth of the classes, it appears on {report.left_out_warning_rate:.1%} of theirs."
        )


def _show_confusion(card: Card, report: Report, paper: Published | None) -> None:
    left, right = st.columns([3, 2], gap="large")
    with left:
        blocks.chart(charts.confusion(card, report))
    mistakes = sorted((cell for cell in report.confusion if cell[0] != cell[1]), key=lambda cell: -cell[2])
    right.dataframe([{"True class": card.labels[t], "Verdict": card.labels[g], "Images": n} for t, g, n in mistakes])


def _show_training(card: Card, report: Report, paper: Published | None) -> None:
    _side_by_side(*(charts.training(stage, terms) for stage, terms in report.training_curves.items()))


def _side_by_side(*figures: go.Figure) -> None:
    columns = st.columns(2, gap="large")
    for number, figure in enumerate(figures):
        with columns[number % 2]:
            blocks.chart(figure)
