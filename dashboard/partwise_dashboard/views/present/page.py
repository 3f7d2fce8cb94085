"""Large type, and one slide at a time."""

from pathlib import Path

import streamlit as st

from partwise_dashboard import navigation, state
from partwise_dashboard.views import choosing
from partwise_dashboard.views.present import slides


def render() -> None:
    def go_to(step: int) -> None:
        view.step = step

    view = state.current()
    if (shown := choosing.shown(view)) is None:
        st.info("There is nothing to present yet. Open a photo on Explain, and then present it here.")
        return
    st.html(Path(__file__).with_suffix(".css"))
    deck = slides.deck(view, shown)
    step = min(view.step, len(deck) - 1)
    with st.container(key="slide"):
        deck[step](view, shown)
    with st.container(horizontal=True, vertical_alignment="center", key="remote"):
        st.button("Back", shortcut="Left", disabled=not step, on_click=go_to, args=[step - 1])
        st.button("Next", shortcut="Right", disabled=step + 1 == len(deck), on_click=go_to, args=[step + 1])
        st.caption(f"{step + 1} of {len(deck)}", width="content")
        if st.button("Leave", type="tertiary"):
            view.step = 0
            navigation.go_to("Explain")
