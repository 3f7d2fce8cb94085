"""The Train page: gather photos, look at the parts, and then try the new model or improve it."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from partwise.checkpoint import library
from partwise.training.projects import project, runs
from partwise.training.projects.project import Project
from partwise_dashboard.server import access, models
from partwise_dashboard.views import actions, answer
from partwise_dashboard.views.evaluation.answers import show_shortcuts
from partwise_dashboard.views.train import improving, progress, review, shelf, sources
from partwise_dashboard.visitor import showing_failure
from partwise_dashboard.widgets import blocks

WATCHING = "train-watching"  # the run that this visitor has seen under way
TO_THE_TOP = "<script>document.querySelector('[data-testid=stMain]').scrollTo(0, 0)</script>"


def render() -> None:
    if not access.require_owner("Training uses this server's processor and disk, so it is for the owner alone."):
        return
    st.html(Path(__file__).with_name("style.css"))
    top = st.container(horizontal=True, vertical_alignment="center")
    top.title("Train", anchor=False)
    blocks.tagline(f"Teach a model your own photos. {answer.CLASS}")
    problems = st.container(key="train-problems")
    if asked := runs.request():
        st.session_state[WATCHING] = asked.token
        with st.container(key="train-run"):
            progress.show(asked)
    else:
        with showing_failure():  # a damaged model must stay within reach of its Delete button
            _show_project(project.current(), top)
    st.divider()
    shelf.show()
    with problems:
        actions.show_told()


def _show_project(gathered: Project, top: DeltaGenerator) -> None:
    understood = review.understand(gathered)
    last = understood.last if isinstance(understood, review.Understood) else None
    _go_on(gathered, watched := st.session_state.pop(WATCHING, None), can_improve=bool(last))
    above = st.container(key="train-improve")  # filled last, since reading new photos takes a while
    with st.container(key="train-photos"):
        sources.show()
        if understood:
            review.show(gathered, understood)
    if isinstance(understood, review.Understood) and last:
        with top:
            review.start_afresh("Start another model")
        with above:
            improving.show(gathered, understood.dataset, last)
            st.divider()
            if watched:
                st.html(TO_THE_TOP, unsafe_allow_javascript=True)


def _go_on(gathered: Project, watched: str | None, can_improve: bool) -> None:
    """Whoever watched the run end goes on to its model, unless there is something to see or to do here first."""
    token, name = gathered.trained or ("", "")
    if token != watched or (folder := library.kept().get(name)) is None:
        return
    report = models.report(models.key_of(folder))
    has_news = any(shortcut.mended for shortcut in report.shortcuts) or improving.open_marks(report, gathered)
    if report.cautions:
        _warn(folder)
    elif not (can_improve and (gathered.gains or has_news or gathered.listing().unlabelled)):
        shelf.open_model(folder)


@st.dialog("Before you trust this model", width="large")
def _warn(folder: Path) -> None:
    show_shortcuts(models.key_of(folder), unfolded=True)
    with st.container(horizontal=True):
        if st.button("Change the photos", type="primary"):
            st.rerun()
        if st.button("Open it anyway"):
            shelf.open_model(folder)
