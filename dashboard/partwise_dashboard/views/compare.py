"""The Compare page: the open photo beside another, or under two models."""

import streamlit as st

from partwise import Model
from partwise_dashboard import navigation
from partwise_dashboard.server import models
from partwise_dashboard.session import examples, photos, state
from partwise_dashboard.session.address import Correction, Subject
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import answer, pickers
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks, plain

TWO_PHOTOS, TWO_MODELS = "Two photos", "Two models"


def render() -> None:
    blocks.tagline("Set two photos side by side, or two models on one photo.")
    view = pickers.choose_model_and_photo(with_samples=False)
    shown, names = pickers.shown(view), pickers.model_names()
    if view.versus is not None and view.versus not in names:
        missing, view.versus = view.versus, None
        state.notify(f"The link asks for the second model “{missing}”, which this server does not have.")
    del names[view.key]

    def choose(mode: str) -> None:
        view.versus = _likeliest_rival(view, list(names)) if mode == TWO_MODELS else None

    mode = TWO_MODELS if view.versus in names else TWO_PHOTOS
    if names:
        picker = bound("comparison", mode, choose)
        st.segmented_control("Compare", [TWO_PHOTOS, TWO_MODELS], required=True, label_visibility="collapsed", **picker)
    if faceless := [photo.name for photo in view.shelf.photos.values() if not pickers.subjects(view, photo)]:
        blocks.warning(f"No face was found in {', '.join(faceless)}. If there is one, frame it on Explain.")
    if view.versus in names:
        _two_models(view, shown, view.versus, names)
    else:
        _two_photos(view, shown)
    blocks.note(view.model.card.recipe.about.notice)


def _two_photos(view: View, shown: Explained | None) -> None:
    second, (first, choices) = picked(view), _choices(view)
    if first is None or len(choices) < 2:
        st.info("Upload two photos to compare them.")
        return
    other = view.second or next(choice for choice in choices if choice != first)
    second = second or _explained(view, other)
    left, right = st.columns(2, gap="large")
    with left:
        _choose_photo("First photo", view, first, choices)
        _show_side(shown, view.key)
    with right:
        unset = f"Not chosen, so {choices[other]} is shown"
        st.selectbox("Second photo", choices, None, choices.__getitem__, placeholder=unset, **view.bind("second"))
        _show_side(second)
    if shown and second:
        blocks.question(_parting(view, shown, second))
        if st.button("Present these", icon=":material/slideshow:"):
            view.second, view.step = other, 0
            navigation.go_to("Present")


def _two_models(view: View, shown: Explained | None, versus: str, names: dict[str, str]) -> None:
    first, choices = _choices(view)
    left, right = st.columns(2, gap="large")
    with left:
        if first:
            _choose_photo("Photo", view, first, choices)
    with right:
        st.selectbox("Second model", names, format_func=names.__getitem__, **view.bind("versus"))
    if shown is None:
        st.info("Upload a photo to see what each model makes of it.")
        return
    second = _under(view, shown, models.load(versus))
    sides = zip(st.columns(2, gap="large"), (view.key, versus), (shown, second), strict=True)
    for column, key, side in sides:
        with column:
            st.subheader(plain(pickers.model_names()[key]), anchor=False)
            if side is None:
                blocks.warning("This model found no face in the photo.")
            _show_side(side, key)
    blocks.note(models.card(versus).recipe.about.notice * (models.card(versus).dataset != view.model.card.dataset))


def _likeliest_rival(view: View, keys: list[str]) -> str:
    """The model that shares the most classes."""
    return max(keys, key=lambda key: len(set(view.model.card.classes) & set(models.card(key).classes)))


def _under(view: View, shown: Explained, model: Model) -> Explained | None:
    """The open subject for another model. A box carries over; parts, and so paint and switches, are a model's own."""
    photo = photos.for_model(shown.photo, model, view.model)
    if photo is shown.photo:
        return pickers.explained_by(model, photo, view.face, correction=Correction(view.box))
    return pickers.explained_by(model, photo, 0) if photo.subjects else None


def _choose_photo(label: str, view: View, first: Subject, choices: dict[Subject, str]) -> None:
    picker = bound("first", first if first in choices else None, lambda pick: view.show(*pick))
    st.selectbox(label, choices, format_func=choices.__getitem__, **picker)


def picked(view: View) -> Explained | None:
    """The second photo, if the visitor picked one."""
    if view.second is None:
        return None
    if (shown := _explained(view, view.second)) is None:
        missing, view.second = view.second, None
        state.notify(f"The second photo was left out. {pickers.why_missing(missing.photo)}")
    return shown


def _parting(view: View, first: Explained, second: Explained) -> str:
    one, other = first.explanation, second.explanation
    if not (one.decided and other.decided):
        return "Without two verdicts, there are no paths to compare."
    if one.index == other.index:
        return f"Both end at {one.label}."
    fork = view.model.tree.fork_between(one.index, other.index)
    return f"In the tree of classes, the two branch apart at “{view.model.node_names[fork]}”."


def _explained(view: View, pick: Subject) -> Explained | None:
    """A part that is switched off is off on both sides."""
    photo = pickers.find_photo(view, pick.photo)
    if photo is None or pick not in pickers.subjects(view, photo):
        return None
    return pickers.explained(view, photo, pick.face, view.hidden)


def _choices(view: View) -> tuple[Subject | None, dict[Subject, str]]:
    """The open subject, and the choices: uploads from the newest, samples, and any test photo that is picked."""
    opened = pickers.open_photo(view)
    names = {Subject(key): title for key, (title, _) in examples.offered(view.key).items()}
    uploaded: dict[Subject, str] = {}
    second = view.second and pickers.find_photo(view, view.second.photo)
    for photo in filter(None, [*reversed(view.shelf.photos.values()), opened, second]):
        (uploaded if photo.key in view.shelf.uploads else names).update(pickers.subjects(view, photo))
    numbered = {
        choice: f"{number}. {name}" for number, (choice, name) in enumerate((uploaded | names).items(), start=1)
    }
    return Subject(opened.key, view.face) if opened else None, numbered


def _show_side(shown: Explained | None, model_key: str | None = None) -> None:
    """With a model's key, what is known against that model is said too."""
    if shown is None:
        return
    with st.container(gap="xsmall"):
        with st.container(height=330, border=False):  # so that the two verdicts stand level
            answer.partition(shown, "285px")
        answer.credit(shown)
        answer.verdict(shown)
        if model_key:
            answer.cautions(model_key)
    answer.margins(shown)
    answer.votes(shown)
