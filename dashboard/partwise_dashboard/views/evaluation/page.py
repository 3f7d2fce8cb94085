"""Three plain answers, and the sections behind each. All is read from the model's report, so it needs no data set."""

from collections.abc import Callable

import streamlit as st

from partwise.evaluation.report import Report
from partwise.evaluation.wording import wording
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import pickers
from partwise_dashboard.views.evaluation import answers, mistakes, paper, versus

Section = Callable[[View, Report], None]


def _questions(report: Report) -> dict[str, tuple[Section, dict[str, Section]]]:
    """Each with its answer and its sections, whose names are in addresses."""
    quality: dict[str, Section] = {
        wording(report).score.capitalize(): mistakes.show_accuracy,
        "Two models": versus.show,
        "Weights": paper.show_weights,
        "Adding and removing": paper.show_curves,
        "Tree rules": paper.show_rules,
        "Training": paper.show_training,
    }
    failures: dict[str, Section] = {
        "Confusion": mistakes.show_confusion,
        "Classes": mistakes.show_classes,
        "Calibration": mistakes.show_calibration,
    }
    return {
        "How good is it?": (answers.how_good, quality),
        "Where does it fail?": (answers.where_it_fails, failures),
        "Does it cheat?": (answers.whether_it_cheats, {"Audit": answers.show_audit}),
    }


def render() -> None:
    view = pickers.page_top("Evaluation", "How the model did on test photos, which it never learnt from.")
    if (report := view.report) is None:
        st.info("This classifier was not trained here, so nothing has been measured. `partwise evaluate` tests it.")
        return
    questions = _questions(report)
    for question, (_, sections) in questions.items():
        if view.section in sections:
            return _show_sections(view, report, question, sections)
    view.section = None
    columns = st.columns(len(questions), border=True)
    for column, (question, (answer, sections)) in zip(columns, questions.items(), strict=True):
        with column:
            st.subheader(question, anchor=False)
            answer(view, report)
            first = next(iter(sections))
            st.button("Look closer", f"closer-{first}", on_click=setattr, args=[view, "section", first])


def _show_sections(view: View, report: Report, question: str, sections: dict[str, Section]) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button("All three answers", on_click=view.reset, args=["section"], icon=":material/arrow_back:")
        st.subheader(question, anchor=False, width="content")
    if len(sections) == 1:
        return next(iter(sections.values()))(view, report)
    opened = bound("section", view.section, lambda chosen: setattr(view, "section", chosen))
    for tab, show in zip(st.tabs(list(sections), **opened), sections.values(), strict=True):
        if tab.open:
            with tab:
                show(view, report)
