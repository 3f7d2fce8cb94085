"""Choosing the model and the photo, at the top of a page, and what the model makes of that choice."""

from dataclasses import dataclass

import streamlit as st

from partwise import Explanation
from partwise_dashboard import examples, models, shelf, state, uploads
from partwise_dashboard.photos import Photo
from partwise_dashboard.state import View, bound
from partwise_dashboard.text import plain

SIDE_BY_SIDE = 4  # more models than this are offered in a list


@dataclass(frozen=True)
class Shown:
    """A photo's explanation, with a name for the pictures that are drawn of it."""

    photo: Photo
    explanation: Explanation
    name: tuple[object, ...]
    before: Explanation | None = None  # without what the visitor changed, if they changed anything
    edits: tuple[str, ...] = ()  # sentences on what they changed in the picture

    @property
    def changes(self) -> list[str]:
        if self.before is None:
            return []
        story = self.explanation.story
        verdicts = f"Before: {self.before.story.brief}. After: {story.brief}."
        return [sentence for sentence in (*self.edits, story.switched_off, verdicts) if sentence]


def choose_model() -> View:
    keys = list(models.available())
    titles = [models.title(key) for key in keys]
    names = {key: title if titles.count(title) == 1 else key for key, title in zip(keys, titles, strict=True)}
    picker = bound("model-picker", state.current().key, state.switch_model) | {"label_visibility": "collapsed"}
    if len(keys) > SIDE_BY_SIDE:
        st.selectbox("Model", keys, format_func=names.__getitem__, width=220, **picker)
    else:
        st.segmented_control("Model", keys, format_func=lambda key: plain(names[key]), required=True, **picker)
    return state.current()


def page_top(title: str) -> View:
    """For pages about the whole model."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False)
        return choose_model()


def choose_model_and_photo(with_samples: bool = True) -> View:
    with st.container(horizontal=True, vertical_alignment="center"):
        view = choose_model()
        with st.container(width=100, key="uploader"):
            uploads.uploader(view)
        samples = st.container(width="stretch", key="sample-strip")
    with st.container(key="progress"):
        uploads.open_latest(view)
        uploads.show_progress(view.shelf)
    opened = open_photo(view)
    if with_samples:
        with samples:
            _choose_sample(view, opened)
    return view


def find_photo(view: View, key: str) -> Photo | None:
    if upload := view.shelf.uploads.get(key):
        return upload.photo
    return examples.photo(view.key, key) if examples.exists(view.key, key) else None


def why_missing(key: str) -> str:
    if key.startswith(shelf.PREFIX):
        return "That photo was an upload, and uploads are not kept after a reload, or shared by a link."
    return f"This model has no sample “{key}”."


def open_photo(view: View) -> Photo | None:
    """The view's photo. Failing that, the first sample, if the model has any, with nothing carried over to it."""
    if view.photo is not None:
        if photo := find_photo(view, view.photo):
            if view.face >= max(len(photo.subjects), 1):
                missing, view.face = view.face + 1, 0
                state.notify(f"This photo has no face {missing}.")
            return photo
        reason = why_missing(view.photo)
        view.show(None)
        state.notify(reason + " A sample is shown in its place." * bool(examples.offered(view.key)))
    first = next(iter(examples.offered(view.key)), None)
    return None if first is None else examples.photo(view.key, first)


def explained(view: View, photo: Photo, subject: int = 0, hidden: frozenset[int] = frozenset()) -> Shown:
    model, subject = view.model, subject if subject < len(photo.subjects) else 0
    whole, name = photo.explain(model, subject), (model.fingerprint, photo.key, subject)
    return (
        Shown(photo, Explanation(model, whole.evidence, hidden), name, whole) if hidden else Shown(photo, whole, name)
    )


def shown(view: View) -> Shown | None:
    """The open photo, with all that the visitor changed in it."""
    photo = open_photo(view)
    return explained(view, photo, view.face, view.hidden) if photo and photo.subjects else None


def rival(view: View, explanation: Explanation) -> int:
    """The class that the visitor asked about, unless it has become the verdict; or else the runner-up."""
    return explanation.ranking[1] if view.rival in (None, explanation.index) else view.rival


def _choose_sample(view: View, opened: Photo | None) -> None:
    def show(key: str) -> None:
        view.show(key)
        view.shelf.latest = []

    if offered := examples.offered(view.key):
        st.pills(
            "Samples",
            offered,
            format_func=lambda key: f"![{plain(offered[key][0])}]({offered[key][1]})",
            required=True,
            label_visibility="collapsed",
            **bound("samples", opened.key if opened and opened.key in offered else None, show),
        )
