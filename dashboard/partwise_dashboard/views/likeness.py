"""Each part of the photo, beside what that part is like in the verdict's class and in the rival's."""

import html

import streamlit as st

from partwise.charts.theme import concept_colour
from partwise.evaluation.report import Traits
from partwise_dashboard import models
from partwise_dashboard.state import View
from partwise_dashboard.views import answer, blocks
from partwise_dashboard.views.choosing import Shown


def show(view: View, shown: Shown, rival: int, limit: int | None = None) -> None:
    """The `limit` parts that most set the two apart, or all of them."""
    explanation = shown.explanation
    classes, gaps = (explanation.index, rival), explanation.against(rival).shares
    heard = [explanation.concepts.index(concept) for concept in explanation.story.heard]
    concepts = sorted(heard, key=lambda concept: -gaps[concept])[:limit]
    if (traits := models.report(view.key).traits) is None:
        return
    cells = {concept: [_traits(traits, label, concept) for label in classes] for concept in concepts}
    blocks.question("What marks each of the two out?")
    st.html(_table(shown, classes, cells))
    blocks.note("Traits are by the people who labelled CUB. To see training photos here, run “partwise download cub”.")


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
        name = html.escape(card.concepts[concept])
        own = f'<img src="{answer.cutout(shown, concept)}" alt="" style="border-color: {concept_colour(concept)}">'
        rows.append(f'<tr><th scope="row"><div>{own}{name}</div></th><td>{first}</td><td>{second}</td></tr>')
    return f'<table class="likeness"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>'
