"""The presenter view: large type, and one step at a time from photo to parts to votes to path."""

from functools import partial
from pathlib import Path

import streamlit as st

from partwise.charts import pictures
from partwise.explain import sentences
from partwise_dashboard import navigation, state
from partwise_dashboard.text import plain
from partwise_dashboard.views import answer, blocks, choosing
from partwise_dashboard.views.choosing import Shown

LARGE = 1000  # pixels


def render() -> None:
    view = state.current()
    if (shown := choosing.shown(view)) is None:
        st.info("Upload a photo on Explain, and then present it here.")
        return
    st.html(Path(__file__).with_suffix(".css"))
    steps = (_photo, _parts, _votes, _path)
    step = min(view.step, len(steps) - 1)
    with st.container(key="slide"):
        steps[step](shown)
    with st.container(horizontal=True, vertical_alignment="center", key="remote"):
        st.button("Back", shortcut="Left", disabled=not step, on_click=_go_to, args=[step - 1])
        st.button("Next", shortcut="Right", disabled=step + 1 == len(steps), on_click=_go_to, args=[step + 1])
        st.caption(f"{step + 1} of {len(steps)}", width="content")
        if st.button("Leave", type="tertiary"):
            _go_to(0)
            navigation.go_to("Explain")


def _go_to(step: int) -> None:
    state.current().step = step


def _photo(shown: Shown) -> None:
    st.title("Here is a photo", anchor=False)
    photo = blocks.drawn((*shown.name, "photo"), partial(pictures.unpainted, shown.explanation, LARGE))
    blocks.picture(photo, shown.photo.name, "62vh")
    blocks.note(shown.photo.credit)


def _parts(shown: Shown) -> None:
    st.title("The model finds its parts", anchor=False)
    answer.partition(shown, "62vh", LARGE)
    blocks.colour_key(shown.explanation.card.concepts)


def _votes(shown: Shown) -> None:
    st.title("One expert looks at each part, and votes", anchor=False)
    answer.votes(shown)
    st.markdown(plain(sentences.summary(shown.explanation)))


def _path(shown: Shown) -> None:
    explanation = shown.explanation
    left, right = st.columns(2, gap="large")
    with left:
        answer.verdict(explanation)
        blocks.note(f"{sentences.scope(explanation.card)} {explanation.card.recipe.about.notice}")
    if explanation.decided:
        with right, st.container(key="path"):
            blocks.question("The path, fork by fork")
            st.markdown(
                "".join(f"1. {plain(f'{s.child} · {sentences.percent(s.probability)}')}\n" for s in explanation.path)
            )
