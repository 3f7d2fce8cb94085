"""The Train page: gather photos, look at the parts, and end on Explain with the new model."""

from pathlib import Path

import streamlit as st

from partwise.checkpoint import library
from partwise.training.projects import project, runs
from partwise.training.projects.project import Project
from partwise_dashboard.server import access, models
from partwise_dashboard.views import shortcuts
from partwise_dashboard.views.train import actions, labelling, progress, review, shelf, sources
from partwise_dashboard.widgets import blocks

WATCHING = "train-watching"  # the run that this visitor has seen under way


def render() -> None:
    if not access.require_owner("Training uses this server's processor and disk, so it is for the owner alone."):
        return
    st.html(Path(__file__).with_name("style.css"))
    top = st.container(horizontal=True, vertical_alignment="center")
    top.title("Train", anchor=False)
    blocks.tagline("Teach a model your own photos. A class is one of the things to tell apart, such as a species.")
    problems = st.container(key="train-problems")
    if asked := runs.request():
        st.session_state[WATCHING] = asked.token
        with st.container(key="train-run"):
            progress.show(asked)
    else:
        _go_on(gathered := project.current(), st.session_state.pop(WATCHING, None))
        improving, bringing = st.container(key="train-improve"), st.container(key="train-photos")
        with bringing:
            sources.show()
            if understood := review.understand(gathered):
                review.show(gathered, understood)
        if isinstance(understood, review.Understood) and understood.last:
            with top:
                review.start_afresh("Start another model")
            with improving:
                labelling.show(gathered, understood.dataset, understood.last.folder)
                st.divider()
    st.divider()
    shelf.show()
    with problems:
        actions.show_problems()


def _go_on(gathered: Project, watched: str | None) -> None:
    """Whoever watched the run end sees what is wrong with its model, and then the model, unless they are labelling."""
    token, name = gathered.trained or ("", "")
    if token != watched or (folder := library.kept().get(name)) is None:
        return
    report = models.report(models.key_of(folder))
    if report.cautions or report.shortcuts:
        _warn(folder)
    elif not (gathered.gains or gathered.photos(project.POOL)):
        shelf.open_model(folder)


@st.dialog("Before you trust this model", width="large")
def _warn(folder: Path) -> None:
    shortcuts.show(models.key_of(folder), unfolded=True)
    with st.container(horizontal=True):
        if st.button("Change the photos", type="primary"):
            st.rerun()
        if st.button("Open it anyway"):
            shelf.open_model(folder)
