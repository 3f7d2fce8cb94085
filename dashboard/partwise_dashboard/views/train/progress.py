"""A run under way: its progress, and the parts to look at and name while it goes on."""

import streamlit as st

from partwise.charts.theme import concept_colour
from partwise.training.projects import project, runs
from partwise.training.projects.runs import Parts, Request
from partwise_dashboard.server import access
from partwise_dashboard.views import actions
from partwise_dashboard.visitor import showing_failure
from partwise_dashboard.widgets import blocks, plain


def show(asked: Request) -> None:
    st.subheader(plain(f"Training {project.current().title or project.UNTITLED}"), anchor=False)
    _show_progress(_phase(asked))
    with st.container(horizontal=True, vertical_alignment="center"):
        if runs.status(asked).error:
            st.button("Try again", type="primary", **actions.on_click(runs.try_again))
        st.button("Cancel", **actions.on_click(runs.stop))
        st.caption("Cancelling keeps your photos.", width="content")
    if asked.round > 1:
        blocks.note(f"Round {asked.round} keeps the parts, and is tested on the same photos.")
    elif parts := runs.parts(asked):
        _show_parts(asked, parts)
    else:
        blocks.note("The parts appear here first. You may leave this page or close it: training goes on.")


def _phase(asked: Request | None) -> tuple[object, ...]:
    """All that the page shows, but for the bar."""
    if asked is None:
        return ()
    return asked.token, runs.results(asked), asked.accepted, bool(runs.parts(asked)), runs.status(asked).error


@st.fragment(run_every=1)
def _show_progress(drawn: tuple[object, ...]) -> None:
    if not access.is_owner():
        st.rerun()
    with showing_failure():
        runs.carry_on()
    if (asked := runs.request()) is None or _phase(asked) != drawn:
        st.rerun()
    status = runs.status(asked)
    if status.error:
        st.error(plain(status.error))
    elif runs.is_trained(asked):
        st.progress(1.0, "Trained. It waits for you to accept the parts.")
    else:
        st.progress(status.share, plain(f"{status.stage}…{_time_left(status.seconds_left)}"))


def _time_left(seconds: float | None) -> str:
    if seconds is None:
        return ""
    rounded = f"{seconds / 60:.0f} minutes" if seconds > 90 else f"{5 * (seconds // 5 + 1):.0f} seconds"
    return f" About {rounded} left."


def _show_parts(asked: Request, parts: Parts) -> None:
    def name(concept: int, typed: str) -> None:
        runs.name_parts(asked.concepts, {concept: typed})

    def accept() -> None:
        """With the names on screen, since the click can overtake a field's own callback."""
        runs.name_parts(asked.concepts, {concept: st.session_state.get(key, "") for concept, key in enumerate(keys)})
        runs.accept()

    keys = [f"train-part-{asked.concepts}-{concept}" for concept in range(len(parts.names))]
    st.subheader("Are these good parts?", anchor=False)
    if parts.foreground:
        st.markdown(plain(parts.foreground))
    blocks.note("Each colour should be the same part in every photo. One expert will read each, and no other.")
    for warning in parts.warnings:
        st.warning(plain(warning))
    pictures = "".join(f'<img src="{url}" alt="A photo, with each part in its colour">' for url in parts.pictures)
    st.html(f'<div class="train-sheet">{pictures}</div>')
    with st.container(horizontal=True):
        for concept, found in enumerate(parts.names):
            with st.container(width=170, gap="xxsmall"):
                st.html(f'<div class="train-swatch" style="background: {concept_colour(concept)}"></div>')
                naming = actions.on_change(keys[concept], asked.names.get(concept, ""), name, concept)
                st.text_input(f"Part {concept + 1}", placeholder=found, max_chars=40, disabled=asked.accepted, **naming)
    with st.container(horizontal=True, vertical_alignment="center"):
        key = f"train-accept-{asked.concepts}"  # so a late click accepts no parts that were never seen
        st.button("Use these parts", key, type="primary", disabled=asked.accepted, **actions.on_click(accept))
        for label, count in (("Fewer parts", asked.concepts - 1), ("More parts", asked.concepts + 1)):
            st.button(label, disabled=not runs.FEWEST <= count <= runs.MOST, **actions.on_click(runs.ask_for, count))
    if asked.accepted:
        blocks.note("The model opens as soon as it is ready.")
