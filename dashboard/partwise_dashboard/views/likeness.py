"""Each part of the photo, beside what that part is like in the verdict's class and in the rival's."""

import html
from functools import partial

import streamlit as st

from partwise import Model
from partwise.charts import pictures
from partwise.charts.theme import concept_colour
from partwise.evaluation.report import Traits
from partwise.explain.neighbours import CANDIDATES, nearest
from partwise_dashboard import blocks, models, neighbours
from partwise_dashboard.state import View
from partwise_dashboard.views import answer
from partwise_dashboard.views.choosing import Shown

CROPS = 3  # of each class, for each part
SIDE = 160  # pixels


def show(view: View, shown: Shown, rival: int, limit: int | None = None) -> None:
    """The `limit` parts that most set the two apart, or all of them."""
    model, explanation = view.model, shown.explanation
    classes, gaps = (explanation.index, rival), explanation.against(rival).shares
    heard = [explanation.concepts.index(concept) for concept in explanation.story.heard]
    concepts = sorted(heard, key=lambda concept: -gaps[concept])[:limit]
    has_photos, traits = neighbours.at_hand(model), models.report(view.key).traits
    if has_photos and _are_read(model, classes):
        blocks.question("Which training photos does each part look like?")
        st.html(_table(shown, classes, {k: [_crops(model, shown, label, k) for label in classes] for k in concepts}))
        blocks.note(
            f"The nearest of up to {CANDIDATES} training photos of each class, in what that part's expert is given."
        )
        return
    if traits:
        blocks.question("What marks each of the two out?")
        st.html(_table(shown, classes, {k: [_traits(traits, label, k) for label in classes] for k in concepts}))
        blocks.note("The traits were noted by the people who labelled CUB.")
    if has_photos:
        _wait_for(model, classes)
    elif limit is None:
        first = "run `partwise download cub`" if model.card.dataset == "cub" else "start with `--data DIR`"
        st.caption(f"To see each part beside the training photos that it looks like, {first}.")


def _are_read(model: Model, classes: tuple[int, int]) -> bool:
    return None not in [neighbours.of_class(model, label) for label in classes]


@st.fragment(run_every=1.5)
def _wait_for(model: Model, classes: tuple[int, int]) -> None:
    if _are_read(model, classes):
        st.rerun()
    blocks.note("Looking through the training photos for the most similar parts…")


def _crops(model: Model, shown: Shown, label: int, concept: int) -> str:
    readings = neighbours.of_class(model, label) or []
    others = [reading.evidence for reading in readings]
    alt = html.escape(f"The {model.card.concepts[concept]} in a training photo of {model.card.labels[label]}")
    tags = []
    for index in nearest(model.network.head.experts, shown.explanation.evidence, concept, others)[:CROPS]:
        draw = partial(pictures.patches, readings[index].unpacked(), concept, SIDE)
        tags.append(
            f'<img src="{blocks.drawn((model.fingerprint, "training", label, index, concept), draw)}" alt="{alt}">'
        )
    return f'<div class="crops">{"".join(tags)}</div>' if tags else "–"


def _traits(traits: Traits, label: int, concept: int) -> str:
    texts = [trait.text for trait in traits.by_class[label] if trait.concept == concept]
    return "<br>".join(map(html.escape, texts)) or "–"


def _table(shown: Shown, classes: tuple[int, int], cells: dict[int, list[str]]) -> str:
    card = shown.explanation.card
    head = "".join(
        f"<th>{html.escape(text)}</th>" for text in ("This photo", *(card.labels[label] for label in classes))
    )
    rows = []
    for concept, (first, second) in cells.items():
        name = f"<span>{html.escape(card.concepts[concept])}</span>"
        own = f'<img src="{answer.cutout(shown, concept)}" alt="" style="border-color: {concept_colour(concept)}">'
        rows.append(f'<tr><th scope="row"><div>{own}{name}</div></th><td>{first}</td><td>{second}</td></tr>')
    return f'<table class="likeness"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>'
