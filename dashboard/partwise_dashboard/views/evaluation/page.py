"""The headline, and a tab for each section. All is read from the model's report, so it needs no data set."""

import streamlit as st

from partwise.evaluation.published import PUBLISHED
from partwise.evaluation.report import Distillation, Report
from partwise.evaluation.wording import rounded, wording
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.server import models
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import pickers, shortcuts
from partwise_dashboard.views.evaluation import audit, mistakes, paper, versus
from partwise_dashboard.views.gallery.links import open_photos
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain

SECTIONS = {  # after the first, which is named for the score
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
    view = pickers.page_top("Evaluation")
    report = models.report(view.key)
    _show_headline(report)
    if report.distillation:
        _tell_of_teacher(view, report.distillation)
    shortcuts.show(view.key)
    first = wording(report).score.capitalize()
    sections = {first: mistakes.show_accuracy} | SECTIONS
    if view.section not in sections:
        view.section = None
    section = view.section or first
    opened = bound("section", section, lambda chosen: setattr(view, "section", chosen))
    for tab, show in zip(st.tabs(list(sections), **opened), sections.values(), strict=True):
        if tab.open:
            with tab:
                show(view, report)
    if section in QUOTING and (published := PUBLISHED.get(view.model.card.dataset)):
        blocks.note(f"Grey figures are the concept-experts paper's own, from its {published.tables}.")


def _show_headline(report: Report) -> None:
    with st.container(horizontal=True):
        st.metric(wording(report).headline, rounded(report.accuracy, 1), help=f"On {report.images:,} test images.")
        st.metric("Black box", rounded(report.black_box.accuracy, 1), help=GLOSSARY["black box"])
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


def _tell_of_teacher(view: View, distillation: Distillation) -> None:
    measure = "The figures here count agreement with the teacher, which may itself be wrong."
    st.markdown(plain(f"{distillation.sentences[0]} {measure}"))
    differing = distillation.agreement.images - distillation.agreement.right
    if differing and st.button(f"See where the two differ: {differing:,}", icon=":material/photo_library:"):
        open_photos(view, outcome="wrong")
