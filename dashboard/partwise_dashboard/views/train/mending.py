"""What the last model should never read: a mark that recurs in one class, or a whole part."""

import streamlit as st

from partwise.checkpoint.folder import MARK_SHEET, picture_path
from partwise.evaluation.report import Report, Shortcut
from partwise.images import data_url, load_photo
from partwise.training.projects import project, runs
from partwise.training.projects.project import Project
from partwise_dashboard.server import models
from partwise_dashboard.views.train import actions
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain


def open_marks(report: Report, gathered: Project) -> list[Shortcut]:
    return [s for s in report.shortcuts if s.kind == "mark" and not s.mended and s.sentence not in gathered.fair_marks]


def show_shortcuts(gathered: Project, key: str, has_changed: bool) -> None:
    """Marks are numbered on the photos that the model was trained on, so none can be named once those have changed."""
    report, sheet = models.report(key), picture_path(models.available()[key], MARK_SHEET)
    for shortcut in report.shortcuts:
        if shortcut.mended:
            st.success(plain(shortcut.sentence), icon=":material/healing:")
    if not (marks := open_marks(report, gathered)):
        return
    with st.container(border=True, key="train-marks"):
        if sheet.is_file():
            blocks.picture(data_url(load_photo(sheet, 1600)), "Crops of each mark", "40vh")
        for mark in marks:
            st.markdown(plain(mark.sentence))
            with st.container(horizontal=True):
                ignoring = actions.on_click(runs.start_round, [mark.number])
                st.button(
                    "Ignore this", f"train-ignore-{mark.number}", type="primary", disabled=has_changed, **ignoring
                )
                st.button("It is part of the subject", f"train-fair-{mark.number}", **actions.on_click(_accept, mark))
        if has_changed:
            blocks.note("The photos or their labels have changed. Train again first, and you are asked again.")


def _accept(mark: Shortcut) -> None:
    with project.editing(photos_change=False) as gathered:
        gathered.fair_marks.append(mark.sentence)


def show_parts(key: str) -> None:
    card, report = models.card(key), models.report(key)
    ignored, chosen = set(card.recipe.partition.ignored), set()
    blocks.note(f"Tick the parts that must have no say. Now {report.accuracy:.0%} of the held-out photos are right.")
    for number, (name, figures) in enumerate(zip(card.concepts, report.concepts, strict=True), start=1):
        cost = f" ({figures.without.accuracy:.0%} without it)" if figures.without and number not in ignored else ""
        if st.checkbox(plain(f"Never read the {name}{cost}"), number in ignored, f"train-never-{key}-{number}"):
            chosen.add(number)
    is_idle = chosen == ignored or len(chosen) == len(card.concepts)
    st.button("Train with that choice", disabled=is_idle, **actions.on_click(runs.start_round, [], sorted(chosen)))
