"""The slides: photo, parts, votes, a part hidden, a close call, and the path. Each has a picture."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import streamlit as st

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.charts.tree import photo_path
from partwise.explain import sentences
from partwise_dashboard import blocks, examples
from partwise_dashboard.state import View
from partwise_dashboard.text import plain
from partwise_dashboard.views import answer, choosing, compare, likeness
from partwise_dashboard.views.choosing import Shown
from partwise_dashboard.views.hierarchy import nodes

Slide = Callable[[View, Shown], None]

LARGE = 1100  # pixels
TALL = "67vh"
CLOSE = 0.05  # a runner-up this likely makes a photo a close call of its own
LOOKALIKES = ("least-flycatcher", "eastern-phoebe")  # samples to turn to when it is not


def deck(view: View, shown: Shown) -> list[Slide]:
    explanation = shown.explanation
    slides: list[Slide] = [_photo, _parts, _votes]
    if not explanation.decided:
        return slides
    if len(explanation.story.heard) > 1:
        slides.append(_hide)
    has_second = compare.picked(view) is not None
    own_call = view.rival is not None or (not has_second and not _needs_lookalikes(view, explanation))
    return [*slides, *[_rival] * own_call, *[_pair] * (has_second or not own_call), _path]


def _needs_lookalikes(view: View, explanation: Explanation) -> bool:
    """Only a sample turns to other samples: the visitor's own photo stays the subject."""
    offered = examples.offered(view.key)
    is_sample = view.photo is None or view.photo in offered
    return is_sample and explanation.top(2)[1][1] < CLOSE and all(key in offered for key in LOOKALIKES)


def _photo(view: View, shown: Shown) -> None:
    with st.container(key="centred"):
        st.title("What is in this photo?", anchor=False)
        answer.plain_photo(shown, TALL, LARGE)
        blocks.note(shown.photo.credit)


def _parts(view: View, shown: Shown) -> None:
    with st.container(key="centred"):
        st.title("First, the model finds its parts", anchor=False)
        answer.partition(shown, TALL, LARGE)
        blocks.colour_key(shown.explanation.card.concepts)
        _caveats(shown)


def _votes(view: View, shown: Shown) -> None:
    explanation = shown.explanation
    st.title("Each part is judged alone, and votes", anchor=False)
    answer.votes(shown)
    verdict = f"**{plain(explanation.story.brief)}.** " * explanation.decided
    st.markdown(verdict + plain(explanation.story.summary))
    _caveats(shown)


def _hide(view: View, shown: Shown) -> None:
    before = shown.explanation
    leader = before.story.heard[0]
    after = Explanation(before.model, before.evidence, before.hidden | {before.concepts.index(leader)})
    without = dataclasses.replace(shown, explanation=after)
    with _beside_picture(f"Now hide the {leader.name}", without):
        st.markdown(f"With it: **{plain(before.story.brief)}**  \nWithout it: **{plain(after.story.brief)}**")
        answer.shares(without)
        _caveats(shown)


def _rival(view: View, shown: Shown) -> None:
    explanation = shown.explanation
    rival = choosing.rival(view, explanation)
    contest = explanation.against(rival)
    with _beside_picture(f"Why not {explanation.card.labels[rival]}?", shown):
        st.markdown(plain(sentences.decided_by(explanation, contest)))
        st.html(charts.contest(explanation, contest))
        likeness.show(view, shown, rival, limit=1)
        _caveats(shown)


def _pair(view: View, shown: Shown) -> None:
    if second := compare.picked(view):
        title, pair = "Two photos, side by side", [shown, second]
    else:
        photos = (examples.photo(view.key, key) for key in LOOKALIKES)
        title, pair = "A close call: two look-alikes", [choosing.explained(view, photo) for photo in photos]
    st.title(title, anchor=False)
    for column, own, other in zip(st.columns(2, gap="large"), pair, pair[::-1], strict=True):
        with column, st.container(gap="xsmall"):
            explanation = own.explanation
            answer.partition(own, "46vh", LARGE)
            answer.credit(own)
            st.markdown(f"**{plain(explanation.story.brief)}**")
            if explanation.decided:
                differs = other.explanation.decided and other.explanation.index != explanation.index
                contest = explanation.against(other.explanation.index if differs else explanation.ranking[1])
                st.markdown(plain(sentences.decided_by(explanation, contest)))
            _caveats(own)


def _path(view: View, shown: Shown) -> None:
    explanation = shown.explanation
    with _beside_picture(explanation.story.title, shown):
        st.markdown(f"**{plain(explanation.story.claim)}** The way there, fork by fork:")
        nodes.add_style()
        st.html(photo_path(explanation).html())
        _caveats(shown)
        blocks.note(f"{sentences.scope(explanation.card)} {explanation.card.recipe.about.notice}")


@contextmanager
def _beside_picture(title: str, shown: Shown) -> Iterator[None]:
    st.title(plain(title), anchor=False)
    left, right = st.columns([5, 6], gap="large")
    with left:
        answer.partition(shown, TALL, LARGE)
    with right:
        yield


def _caveats(shown: Shown) -> None:
    if shown.caveats:
        st.info(plain(" ".join(shown.caveats)))
