"""The Train page: gather photos, look at the parts, and end on Explain with the new model."""

from pathlib import Path

import streamlit as st

from partwise.checkpoint import library
from partwise.training.projects import project, runs
from partwise_dashboard import access
from partwise_dashboard.text import plain
from partwise_dashboard.train import actions, gathering, review, running, shelf

WATCHING = "train-watching"  # the run that this visitor has seen under way


def render() -> None:
    if not access.require_researcher("Training uses this server's processor and disk, so it needs the password."):
        return
    st.html(Path(__file__).with_name("style.css"))
    st.title("Train", anchor=False)
    problems = st.container()
    if asked := runs.request():
        st.session_state[WATCHING] = asked.token
        with st.container(key="train-run"):
            running.show(asked)
    else:
        _show_latest(st.session_state.pop(WATCHING, None))
        with st.container(key="train-photos"):
            gathering.show()
            review.show(project.current())
    st.divider()
    shelf.show()
    with problems:
        actions.show_problems()


def _show_latest(watched: str | None) -> None:
    """Whoever watched the run end goes on to its model."""
    token, name = project.current().trained or ("", "")
    if (folder := library.kept().get(name)) is None:
        return
    if token == watched:
        shelf.open_model(folder)
    st.success(f"The model {plain(name)} was trained on these photos. Add more and train again, or start afresh.")
