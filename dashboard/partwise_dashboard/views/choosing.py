"""Choosing the model and the photo, at the top of a page, and what the model makes of that choice."""

from dataclasses import dataclass

import streamlit as st

from partwise import Explanation
from partwise.errors import PartwiseError
from partwise_dashboard import examples, models, shelf, state, uploads
from partwise_dashboard.address import Shares, Strokes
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
    def caveats(self) -> list[str]:
        """All that someone who was not there must know."""
        explanation = self.explanation
        sentences = (*self.edits, explanation.story.switched_off, *explanation.evidence.notes, *explanation.warnings)
        return [sentence for sentence in sentences if sentence]

    @property
    def changes(self) -> list[str]:
        if self.before is None:
            return list(self.edits)
        story = self.explanation.story
        verdicts = f"Before: {self.before.story.brief}. After: {story.brief}."
        return [sentence for sentence in (*self.edits, story.switched_off, verdicts) if sentence]


def model_names() -> dict[str, str]:
    """By key. Models that share a title go by their keys."""
    titles = {key: models.title(key) for key in models.available()}
    return {key: title if list(titles.values()).count(title) == 1 else key for key, title in titles.items()}


def choose_model() -> View:
    keys = list(names := model_names())
    picker = bound("model-picker", state.current().key, state.switch_model)
    picker["label_visibility"] = "collapsed"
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


def explained(
    view: View,
    photo: Photo,
    subject: int = 0,
    hidden: frozenset[int] = frozenset(),
    box: Shares | None = None,
    paint: Strokes = (),
) -> Shown:
    model, name = view.model, (view.model.fingerprint, photo.key, photo.name, photo.subjects[subject], box, paint)
    edits = {
        "The face was framed by hand.": photo.framed,
        "A box was drawn by hand.": box,
        f"{len(paint)} patch{'es were' if len(paint) > 1 else ' was'} repainted by hand.": paint,
    }
    before = photo.explain(model, subject) if hidden or box or paint else None
    explanation = photo.explain(model, subject, hidden, box, paint)
    return Shown(photo, explanation, name, before, tuple(sentence for sentence, made in edits.items() if made))


def shown(view: View) -> Shown | None:
    """The open photo, with all that the visitor changed in it."""
    if (photo := open_photo(view)) is None or not photo.subjects:
        return None
    try:
        return explained(view, photo, view.face, view.hidden, view.box, view.paint)
    except PartwiseError as error:
        if not (view.box or view.paint):
            raise
        view.reset("box", "paint")
        state.notify(f"The box and the repainting were left out. {error}")
        return explained(view, photo, view.face, view.hidden)


def true_label(view: View) -> int | None:
    """Of the open photo, if it is a test image."""
    key = view.photo or next(iter(examples.offered(view.key)), "")
    return sample.label if (sample := examples.test_images(view.key).get(key)) else None


def rival(view: View, explanation: Explanation) -> int:
    """The first that is not the verdict: the class that the visitor asked about, the true one, or the runner-up."""
    wanted = (view.rival, true_label(view), explanation.ranking[1])
    return next(label for label in wanted if label is not None and label != explanation.index)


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
