"""The verdict, the partition and the experts' votes, as Explain, Compare and Present show them."""

from functools import partial

import streamlit as st

from partwise import Explanation
from partwise.charts import pictures
from partwise.charts.theme import concept_colour
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.text import plain
from partwise_dashboard.views import blocks
from partwise_dashboard.views.choosing import Shown


def verdict(explanation: Explanation) -> None:
    st.title(plain(explanation.label) if explanation.decided else "No verdict", anchor=False)
    for warning in explanation.warnings:
        st.warning(plain(warning), icon=":material/warning:")
    if explanation.decided:
        sure = f"**{plain(sentences.percent(explanation.probability))} sure.** "
        st.markdown(sure + plain(sentences.runners_up(explanation)), help=GLOSSARY["probability"])
        st.markdown(plain(f"{sentences.summary(explanation)} {sentences.fallback(explanation) or ''}"))


def partition(shown: Shown, max_height: str, longest: int = 640) -> None:
    explanation = shown.explanation
    name = (*shown.name, "partition", sorted(explanation.hidden), longest)
    painted = blocks.drawn(name, partial(pictures.overlay, explanation, longest))
    blocks.picture(painted, f"The partition of {shown.photo.name}", max_height)


def votes(shown: Shown) -> None:
    blocks.cards(
        [
            blocks.Card(cutout(shown, k), concept.name, sentences.vote(concept), concept_colour(k), concept.hidden)
            for k, concept in enumerate(shown.explanation.concepts)
        ]
    )


def cutout(shown: Shown, concept: int) -> str:
    return blocks.drawn((*shown.name, "cutout", concept), partial(pictures.cutout, shown.explanation, concept))
