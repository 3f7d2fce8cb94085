"""The verdict, the partition and the parts' votes, as Explain, Compare and Present show them."""

from functools import partial

import streamlit as st

from partwise.charts import pictures
from partwise.charts.theme import concept_colour
from partwise.explain import sentences
from partwise.explain.bars import margin_bars
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import blocks, downloads
from partwise_dashboard.text import plain
from partwise_dashboard.views.choosing import Shown


def verdict(shown: Shown) -> None:
    explanation, story = shown.explanation, shown.explanation.story
    st.title(plain(story.title), anchor=False)
    for warning in explanation.warnings:
        blocks.warning(warning)
    if story.claim:
        claim = f"**{plain(story.claim)}** {plain(story.runners_up)}"
        st.markdown(claim, help=None if story.unfamiliar else GLOSSARY["probability"])
        st.markdown(plain(f"{story.summary} {sentences.fallback(explanation) or ''}"))
    blocks.note(" ".join(explanation.evidence.notes))
    if shown.changes:
        st.info(plain(" ".join(shown.changes)), icon=":material/edit:")


def shares(shown: Shown) -> None:
    story = shown.explanation.story
    st.html(margin_bars(story) or "<p></p>")
    rows = [{"concept": each.name, "share": each.share, "weight": each.weight} for each in story.ranked]
    downloads.under_bars(f"Share of the evidence for {story.label}", rows)


def partition(shown: Shown, max_height: str, longest: int = 720) -> None:
    explanation = shown.explanation
    name = (*shown.name, "partition", sorted(explanation.hidden), longest)
    painted = blocks.drawn(name, partial(pictures.overlay, explanation, longest, shown.photo.enlarged))
    blocks.picture(painted, f"The partition of {shown.photo.name}", max_height)


def plain_photo(shown: Shown, max_height: str, longest: int = 720) -> None:
    photo = blocks.drawn(
        (*shown.name, "photo", longest),
        partial(pictures.unpainted, shown.explanation.evidence, longest, shown.photo.enlarged),
    )
    blocks.picture(photo, shown.photo.name, max_height)


def credit(shown: Shown) -> None:
    photo = shown.photo
    links = " · ".join(f"[{text}](<{url}>)" for text, url in photo.links.items())
    st.caption(plain(f"{photo.name}. {photo.credit} ") + links)


def votes(shown: Shown) -> None:
    """In the order of the bars."""
    story = shown.explanation.story
    cards = []
    for concept in story.ranked:
        k, (stance, *lines) = story.concepts.index(concept), story.vote(concept)
        cards.append(
            blocks.Card(cutout(shown, k), concept.name, lines, concept_colour(k), concept not in story.heard, stance)
        )
    blocks.cards(cards)


def cutout(shown: Shown, concept: int) -> str:
    return blocks.drawn((*shown.name, "cutout", concept), partial(pictures.cutout, shown.explanation, concept))
