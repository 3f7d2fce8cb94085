"""Choosing the model and the photo, at the top of a page."""

from dataclasses import dataclass

import streamlit as st

from partwise import Explanation
from partwise_dashboard import examples, models, state, uploads
from partwise_dashboard.photos import Photo
from partwise_dashboard.state import View, bound
from partwise_dashboard.text import plain

LISTED_PROBLEMS = 20


@dataclass(frozen=True)
class Shown:
    """A photo's explanation, with a name for the pictures that are drawn of it."""

    photo: Photo
    explanation: Explanation
    name: tuple[object, ...]


def choose_model() -> View:
    keys = list(models.available())
    titles = [models.title(key) for key in keys]
    names = {key: title if titles.count(title) == 1 else key for key, title in zip(keys, titles, strict=True)}
    picker = bound("model-picker", state.current().key, state.switch_model)
    st.segmented_control(
        "Model",
        keys,
        format_func=lambda key: plain(names[key]),
        required=True,
        label_visibility="collapsed",
        **picker,
    )
    return state.current()


def page_top(title: str) -> View:
    """For pages about the whole model."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False)
        view = choose_model()
    return view


def choose_model_and_photo(with_samples: bool = True) -> View:
    with st.container(horizontal=True, vertical_alignment="center"):
        view = choose_model()
        with st.container(width=230, key="uploader"):
            uploads.uploader(view)
        if with_samples:
            _choose_sample(view)
    problems = st.session_state.get("problems", [])
    with st.container():
        for problem in problems[:LISTED_PROBLEMS]:
            st.error(plain(problem))
        if more := problems[LISTED_PROBLEMS:]:
            st.error(plain(" ".join(more)))
    return view


def find_photo(view: View, key: str | None) -> Photo | None:
    """An upload or a sample; failing those, the first sample, if the model has any."""
    if key in view.uploads:
        return view.uploads[key]
    if key is None or not examples.exists(view.key, key):
        key = next(iter(examples.offered(view.key)), None)
    return None if key is None else examples.photo(view.key, key)


def explained(view: View, photo: Photo, subject: int = 0, hidden: frozenset[int] = frozenset()) -> Shown:
    subject = subject if subject < len(photo.subjects) else 0
    return Shown(photo, photo.explain(view.model, subject, hidden), (view.key, photo.key, subject))


def shown(view: View) -> Shown | None:
    """What the visitor has open on Explain."""
    photo = find_photo(view, view.photo)
    return explained(view, photo, view.face, view.hidden) if photo and photo.subjects else None


def _choose_sample(view: View) -> None:
    def show(key: str) -> None:
        view.show(key)
        st.session_state["problems"] = []

    offered = examples.offered(view.key)
    chosen = view.photo or next(iter(offered), None)
    if offered:
        st.pills(
            "Samples",
            offered,
            format_func=lambda key: f"![]({offered[key][1]}) {plain(offered[key][0])}",
            required=True,
            label_visibility="collapsed",
            **bound("samples", chosen if chosen in offered else None, show),
        )
