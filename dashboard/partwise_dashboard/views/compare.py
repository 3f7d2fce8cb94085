"""The Compare page: the open photo, and another beside it."""

import streamlit as st

from partwise_dashboard import blocks, examples, navigation, state
from partwise_dashboard.address import Subject
from partwise_dashboard.state import View, bound
from partwise_dashboard.views import answer, choosing
from partwise_dashboard.views.choosing import Shown


def render() -> None:
    view = choosing.choose_model_and_photo(with_samples=False)
    opened, second = choosing.open_photo(view), picked(view)
    first = Subject(opened.key, view.face) if opened else None
    choices = _choices(view, [pick for pick in (first, view.second) if pick])
    if faceless := [photo.name for photo in view.shelf.photos.values() if not photo.subjects]:
        blocks.warning(f"No face was found in {', '.join(faceless)}. If there is one, frame it on Explain.")
    if first is None or len(choices) < 2:
        st.info("Upload two photos to compare them.")
        return
    other = view.second or next(choice for choice in choices if choice != first)
    pickers = {
        "First photo": bound("first", first if first in choices else None, lambda pick: view.show(*pick)),
        "Second photo": bound("second", other, lambda pick: setattr(view, "second", pick)),
    }
    pair = [choosing.shown(view), second or _explained(view, other)]
    for column, (label, picker), shown in zip(st.columns(2, gap="large"), pickers.items(), pair, strict=True):
        with column:
            st.selectbox(label, choices, format_func=choices.__getitem__, **picker)
            if shown:
                _show_side(shown)
    if pair[0] and pair[1]:
        blocks.question(parting(view, pair[0], pair[1]))
        if st.button("Present these", icon=":material/slideshow:"):
            view.second, view.step = other, 0
            navigation.go_to("Present")
    blocks.note(view.model.card.recipe.about.notice)


def picked(view: View) -> Shown | None:
    """The second photo, if the visitor picked one."""
    if view.second is None:
        return None
    if (shown := _explained(view, view.second)) is None:
        missing, view.second = view.second, None
        state.notify(f"The second photo was left out. {choosing.why_missing(missing.photo)}")
    return shown


def parting(view: View, first: Shown, second: Shown) -> str:
    one, other = first.explanation, second.explanation
    if not (one.decided and other.decided):
        return "Without two verdicts, there are no paths to compare."
    if one.index == other.index:
        return f"Both end at {one.label}."
    return (
        f"Their paths part at the fork “{view.model.node_names[view.model.tree.fork_between(one.index, other.index)]}”."
    )


def _explained(view: View, pick: Subject) -> Shown | None:
    """A part that is switched off is off on both sides."""
    photo = choosing.find_photo(view, pick.photo)
    return (
        choosing.explained(view, photo, pick.face, view.hidden) if photo and pick.face < len(photo.subjects) else None
    )


def _choices(view: View, picks: list[Subject]) -> dict[Subject, str]:
    """Uploads from the newest, then samples, then any test image that is picked."""
    names = {Subject(key): title for key, (title, _) in examples.offered(view.key).items()}
    uploaded: dict[Subject, str] = {}
    shown = (choosing.find_photo(view, pick.photo) for pick in picks)
    for photo in [*reversed(view.shelf.photos.values()), *filter(None, shown)]:
        for face in range(len(photo.subjects)):
            name = photo.name + f", face {face + 1}" * (len(photo.subjects) > 1)
            (uploaded if photo.key in view.shelf.uploads else names)[Subject(photo.key, face)] = name
    return {choice: f"{number}. {name}" for number, (choice, name) in enumerate((uploaded | names).items(), start=1)}


def _show_side(shown: Shown) -> None:
    with st.container(gap="xsmall"):
        with st.container(height=300, border=False):
            answer.partition(shown, "295px")
        answer.credit(shown)
        answer.verdict(shown)
    answer.shares(shown)
    answer.votes(shown)
