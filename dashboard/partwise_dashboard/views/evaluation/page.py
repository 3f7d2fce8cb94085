"""Three plain answers, and the sections behind each. All is read from the model's report, so it needs no data set."""

from collections.abc import Callable

import streamlit as st

from partwise.evaluation.report import Report
from partwise.evaluation.wording import wording
from partwise_dashboard.session import state
from partwise_dashboard.session.state import View
from partwise_dashboard.views import pickers
from partwise_dashboard.views.evaluation import answers, mistakes, paper, versus

Section = Callable[[View, Report], None]

ANSWERS = (answers.how_good, answers.where_it_fails, answers.whether_it_cheats)
QUALITY: dict[str, Section] = {  # after the first, which is named for the score. Addresses hold these names.
    "Two models": versus.show,
    "Weights": paper.show_weights,
    "Adding and removing": paper.show_curves,
    "Tree rules": paper.show_rules,
    "Training": paper.show_training,
}
FAILURES: dict[str, Section] = {
    "Confusion": mistakes.show_confusion,
    "Classes": mistakes.show_classes,
    "Calibration": mistakes.show_calibration,
}
CHEATING: dict[str, Section] = {"Audit": answers.show_audit}


def render() -> None:
    unseen = ", which it never learnt from" if state.current().report else ""
    view = pickers.page_top("Evaluation", f"How the model did on test photos{unseen}.")
    if (report := view.report) is None:
        return answers.show_wrapped(view)
    behind = [{wording(report).score.capitalize(): mistakes.show_accuracy, **QUALITY}, FAILURES, CHEATING]
    for question, sections in zip(answers.QUESTIONS, behind, strict=True):
        if view.section in sections:
            return _show_sections(view, report, question, sections)
    view.section = None
    for card, answer, (first, *_) in zip(answers.cards(), ANSWERS, behind, strict=True):
        with card:
            answer(view, report)
            st.button("Look closer", f"closer-{first}", on_click=setattr, args=[view, "section", first])


def _show_sections(view: View, report: Report, question: str, sections: dict[str, Section]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("All three answers", on_click=view.reset, args=["section"], icon=":material/arrow_back:")
        st.subheader(question, anchor=False, width="content")
    for tab, show in zip(st.tabs(list(sections), **view.bind("section")), sections.values(), strict=True):
        if tab.open:
            with tab:
                show(view, report)
