"""The headline, and a tab for each section. All is read from the model's report, so it needs no data set."""

import streamlit as st

from partwise.evaluation.published import PUBLISHED
from partwise.evaluation.report import Report
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import blocks, models
from partwise_dashboard.state import bound
from partwise_dashboard.views import choosing, shortcuts
from partwise_dashboard.views.evaluation import audit, mistakes, paper, versus

SECTIONS = {
    "Accuracy": mistakes.show_accuracy,
    "Weights": paper.show_weights,
    "Adding and removing": paper.show_curves,
    "Tree rules": paper.show_rules,
    "Calibration": mistakes.show_calibration,
    "Confusion": mistakes.show_confusion,
    "Two models": versus.show,
    "Training": paper.show_training,
    "Audit": audit.show,
}
QUOTING = ("Accuracy", "Weights", "Adding and removing")  # the sections with the paper's figures in them


def render() -> None:
    view = choosing.page_top("Evaluation")
    report = models.report(view.key)
    _show_headline(report)
    shortcuts.show(view.key)
    if view.section not in SECTIONS:
        view.section = None
    section = view.section or "Accuracy"
    opened = bound("section", section, lambda chosen: setattr(view, "section", chosen))
    for tab, show in zip(st.tabs(list(SECTIONS), **opened), SECTIONS.values(), strict=True):
        if tab.open:
            with tab:
                show(view, report)
    if section in QUOTING and (published := PUBLISHED.get(view.model.card.dataset)):
        blocks.note(f"Grey figures are the concept-experts paper's own, from its {published.tables}.")


def _show_headline(report: Report) -> None:
    with st.container(horizontal=True):
        st.metric("Test accuracy", f"{report.accuracy:.1%}", help=f"On {report.images:,} test images.")
        st.metric("Black box", f"{report.black_box.accuracy:.1%}", help=GLOSSARY["black box"])
        st.metric("Calibration error", f"{report.calibration.error:.1%}", help=GLOSSARY["calibration"])
        if parts := report.parts:
            st.metric("Keypoint NMI", f"{100 * parts.nmi:.1f}", help=GLOSSARY["nmi"])
            st.metric("Keypoint ARI", f"{100 * parts.ari:.1f}", help=GLOSSARY["ari"])
            st.metric("Keypoint error", f"{100 * parts.keypoint_error:.1f}", help=GLOSSARY["keypoint error"])
    if not report.black_box.equal_training:
        blocks.note("The black box was not given the same training, so its figure is no fair comparison.")
    if not report.parts:
        blocks.note("Part quality is measured against keypoints, which this data set does not have.")
    for warning in report.warnings:
        blocks.warning(warning)
