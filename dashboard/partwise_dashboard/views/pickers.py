"""Choosing the model and the photo, at the top of a page, and what the model makes of that choice."""

from dataclasses import dataclass, replace

import streamlit as st

from partwise import Explanation, Model
from partwise.errors import PartwiseError
from partwise.explain.story import Story
from partwise_dashboard.intake import upload_box
from partwise_dashboard.server import models
from partwise_dashboard.session import examples, shelf, state
from partwise_dashboard.session.address import Correction, Subject
from partwise_dashboard.session.photos import Photo, Reading
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.widgets import blocks, plain

SPOT_ERASED = "The spot was erased."
SIDE_BY_SIDE = 4  # more models than this are offered in a list


@dataclass(frozen=True)
class Explained:
    """A photo's explanation, with a name for the pictures that are drawn of it."""

    photo: Photo
    reading: Reading
    explanation: Explanation
    name: tuple[object, ...]
    before: Explanation | None = None  # without what the visitor changed, if they changed anything
    edits: tuple[str, ...] = ()  # sentences on what they changed in the picture
    rivals: tuple[int | None, ...] = ()  # the classes that were asked about, the most wanted first

    @property
    def rival(self) -> int:
        """The first of those that is not the verdict, or else the runner-up."""
        verdict, runner_up = self.explanation.ranking[:2]
        return next((label for label in self.rivals if label is not None and label != verdict), runner_up)

    @property
    def story(self) -> Story:
        return self.explanation.story_against(self.rival)

    @property
    def changes(self) -> list[str]:
        """Sentences on all that the visitor changed."""
        return list(filter(None, (*self.edits, self.explanation.story.switched_off)))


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


def page_top(title: str, purpose: str) -> View:
    """For pages about the whole model."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False)
        view = choose_model()
    blocks.tagline(purpose)
    return view


def choose_model_and_photo(with_samples: bool = True) -> View:
    with st.container(horizontal=True, vertical_alignment="center"):
        view = choose_model()
        with st.container(width=100, key="uploader"):
            upload_box.uploader(view)
        samples = st.container(width="stretch", key="sample-strip")
    with st.container(key="progress"):
        upload_box.open_latest(view)
        upload_box.show_progress(view.shelf)
    opened = open_photo(view)
    if with_samples:
        with samples:
            _choose_sample(view, opened)
    return view


def find_photo(view: View, key: str) -> Photo | None:
    if upload := view.shelf.uploads.get(key):
        return upload.photo
    known = key in examples.offered(view.key) or key in examples.test_images(view.key)
    return examples.photo(view.key, key) if known else None


def why_missing(key: str) -> str:
    if key.startswith(shelf.PREFIX):
        return "That photo was an upload, and uploads are not kept after a reload, or shared by a link."
    return f"This model has no sample “{key}”."


def open_photo(view: View) -> Photo | None:
    """The view's photo. Failing that, the first sample, if the model has any, with nothing carried over to it."""
    offered = examples.offered(view.key)
    if view.photo is not None and find_photo(view, view.photo) is None:
        reason = why_missing(view.photo)
        view.show(None)
        state.notify(reason + " A sample is shown in its place." * bool(offered))
    photo = find_photo(view, view.photo or next(iter(offered), ""))
    if photo and view.face >= max(len(photo.subjects), 1) and not (view.box and view.model.reads_faces):
        missing, view.face = view.face + 1, 0
        state.notify(f"This photo has no face {missing}.")
    return photo


def subjects(view: View, photo: Photo) -> dict[Subject, str]:
    """Each with its name: those that the model found, and then the faces that the visitor framed."""
    corrected = (subject.face for subject in view.shelf.corrections if subject.photo == photo.key)
    faces = sorted({*range(len(photo.subjects)), *corrected})
    return {Subject(photo.key, face): photo.name + f", face {face + 1}" * (faces != [0]) for face in faces}


def explained(view: View, photo: Photo, face: int = 0, hidden: frozenset[int] = frozenset()) -> Explained:
    """As the visitor last corrected it."""
    return explained_by(view.model, photo, face, hidden, view.shelf.corrections.get(Subject(photo.key, face)))


def explained_by(
    model: Model, photo: Photo, face: int, hidden: frozenset[int] = frozenset(), correction: Correction | None = None
) -> Explained:
    box, paint = correction or Correction()
    is_framed = face >= len(photo.subjects)  # then there is no earlier verdict on this face
    reading, unpainted = photo.reading(model, face, box, paint), photo.reading(model, face, box)
    first = unpainted if is_framed else photo.reading(model, face)
    repainted = f"{len(paint)} patch{'es were' if len(paint) > 1 else ' was'} repainted by hand."
    edits = {
        "The face was framed by hand." if is_framed else "A box was drawn by hand.": box,
        SPOT_ERASED if unpainted.erases_spot(paint) else repainted: paint,
    }
    before = Explanation(model, first.unpacked(photo.image())) if hidden or reading is not first else None
    explanation = Explanation(model, reading.unpacked(photo.image()), hidden)
    name = (model.fingerprint, photo.token, face, box, paint)
    return Explained(
        photo, reading, explanation, name, before, tuple(sentence for sentence, made in edits.items() if made)
    )


def shown(view: View) -> Explained | None:
    """The open photo, with all that the visitor changed in it. The correction is kept, for the table too."""
    if (photo := open_photo(view)) is None:
        return None
    if view.model.reads_faces:
        _tidy_frames(view, photo)
    if not (photo.subjects or view.box):
        return None
    subject, correction = Subject(photo.key, view.face), Correction(view.box, view.paint)
    view.shelf.corrections.pop(subject, None)
    try:
        opened = explained_by(view.model, photo, view.face, view.hidden, correction)
    except PartwiseError as error:
        if not any(correction):
            raise
        view.reset("box", "paint", *["face"] * (view.face >= len(photo.subjects)))
        state.notify(f"The box and the repainting were left out. {error}")
        return shown(view)
    if any(correction):
        view.shelf.corrections[subject] = correction
    view.framed = len(view.shelf.framed_faces(photo.key)) * view.model.reads_faces
    return replace(opened, rivals=(view.rival,))


def _tidy_frames(view: View, photo: Photo) -> None:
    """Frames that came after this step of the history go. A box is a face of its own, unless it holds a known one."""
    corrections = view.shelf.corrections
    for later in view.shelf.framed_faces(photo.key)[view.framed :]:
        del corrections[later]
    if view.box and (known := photo.face_in(view.box)) is not None:
        corrections.pop(Subject(photo.key, view.face), None)
        paint = view.paint
        view.show(photo.key, known, view.hidden)
        view.paint = paint or view.paint
        state.notify(f"That face had been found already. It is face {known + 1}.")
    elif view.box and view.face < len(photo.subjects):
        view.face = len(photo.subjects)


def true_label(view: View) -> int | None:
    """Of the open photo, if it is a test photo."""
    key = view.photo or next(iter(examples.offered(view.key)), "")
    return sample.label if (sample := examples.test_images(view.key).get(key)) else None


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
