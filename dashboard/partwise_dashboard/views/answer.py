"""The verdict, the partition and the parts' votes, as Explain, Compare and Present show them."""

import html
from functools import partial

import streamlit as st

from partwise.charts import pictures
from partwise.charts.theme import concept_colour
from partwise.explain.bars import margin_bars
from partwise.explain.glossary import GLOSSARY
from partwise.explain.route import surest_group
from partwise_dashboard.server import models
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks, plain

CLASS = "A class is one of the things to tell apart, such as a species."
POOLED = (
    "This is the paper's design, whose experts can each see the whole photo through the backbone, "
    "while those of our other models see only their own part."
)
POOLED_TERMS = "An expert is the classifier that speaks for one part. The backbone is the network that reads the photo."


def verdict(shown: Explained) -> None:
    explanation, story = shown.explanation, shown.story
    st.title(plain(story.title), anchor=False)
    if explanation.warnings:
        blocks.warning(" ".join(explanation.warnings))
    if story.claim:
        figure, _, scope = story.claim.rpartition(", among ")
        claim = f"**{plain(figure)}**, among {plain(scope)} {plain(story.runners_up)}"
        is_measured = not (story.unfamiliar or explanation.card.wrapped)
        st.markdown(claim, help=f"{GLOSSARY['probability'] * is_measured} {CLASS}")
        blocks.headline(story.summary)
        blocks.note(surest_group(explanation) or "")
    blocks.note(" ".join(explanation.evidence.notes))
    if shown.changes:
        verdicts = [f"Before: {shown.before.story.brief}. After: {explanation.story.brief}."] if shown.before else []
        st.info(plain(" ".join(shown.changes + verdicts)), icon=":material/edit:")


def cautions(model_key: str) -> None:
    """What is known against the model as a whole; and of a distilled one, what it is and how far it agrees."""
    if (card := models.card(model_key)).wrapped:
        return blocks.note(GLOSSARY["wrapped"])
    if card.recipe.expert_kind == "pooled":
        blocks.note(POOLED, POOLED_TERMS)
    report = models.report(model_key)
    origin = report.distillation.sentences[:2] if report.distillation else []
    for text in filter(None, (" ".join(report.cautions), " ".join(origin))):
        st.html(f'<p class="caution" role="note">{html.escape(text)}</p>')


def margins(shown: Explained) -> None:
    if not (story := shown.story).heard:
        return
    st.html(margin_bars(story))
    parts = [(each.name, each.margin, each.share) for each in story.ranked]
    parts += [("no one part", story.remainder, 0.0)] * bool(story.remainder)
    rows = [{"concept": n, "pull, in percent": story.in_percent(m), "margin": m, "share": s} for n, m, s in parts]
    blocks.save_chart(f"{story.label} rather than {story.rival}", rows)


def partition(shown: Explained, max_height: str, longest: int = 720) -> None:
    """The parts that spoke for the rival are striped."""
    explanation, story = shown.explanation, shown.story
    name = (*shown.name, "partition", sorted(explanation.hidden), story.dissenting, longest)
    draw = partial(pictures.overlay, explanation, longest, shown.photo.enlarged, story.dissenting)
    blocks.picture(blocks.drawn(name, draw), f"The partition of {shown.photo.name}", max_height, story.stripes)


def plain_photo(shown: Explained, max_height: str, longest: int = 720) -> None:
    photo = blocks.drawn(
        (*shown.name, "photo", longest),
        partial(pictures.unpainted, shown.explanation.evidence, longest, shown.photo.enlarged),
    )
    blocks.picture(photo, shown.photo.name, max_height)


def credit(shown: Explained) -> None:
    photo = shown.photo
    links = " · ".join(f"[{text}](<{url}>)" for text, url in photo.links.items())
    st.caption(plain(f"{photo.name}. {photo.credit} ") + links)


def votes(shown: Explained) -> None:
    """In the order of the bars."""
    story = shown.story
    cards = []
    for concept in story.ranked:
        k, (stance, *lines) = story.concepts.index(concept), story.vote(concept)
        cards.append(
            blocks.Card(cutout(shown, k), concept.name, lines, concept_colour(k), concept not in story.heard, stance)
        )
    blocks.cards(cards)


def cutout(shown: Explained, concept: int) -> str:
    return blocks.drawn((*shown.name, "cutout", concept), partial(pictures.cutout, shown.explanation.evidence, concept))
