"""The Concepts page: what each concept is, and who relies on it."""

from functools import partial

import streamlit as st

from partwise.charts import concepts as charts
from partwise.charts import pictures
from partwise.charts.theme import concept_colour
from partwise.checkpoint.card import Card
from partwise.evaluation.report import Report, Traits
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.server import models
from partwise_dashboard.session.state import View
from partwise_dashboard.views import crops, name_editor, pickers
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain


def render() -> None:
    view = pickers.page_top("Concepts")
    card, report = view.model.card, models.report(view.key)
    _show_places(view, report)
    name_editor.rename_concepts(view)
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.expert_accuracy(card, report))
    with right:
        blocks.chart(charts.weight_spread(card, report))
    st.divider()
    st.pills(
        "Look closer at",
        range(len(card.concepts)),
        required=True,
        format_func=lambda concept: plain(card.concepts[concept]),
        **view.bind("concept"),
    )
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.leaning_classes(card, report, view.concept))
    st.divider()
    _show_class(view, report)
    with right:  # last, as it may have images to read
        crops.of_concept(view, view.concept)


def _show_places(view: View, report: Report) -> None:
    card = view.model.card
    blocks.question("Where does each concept usually lie?", GLOSSARY["concept"])
    blocks.cards(
        [
            blocks.Card(
                blocks.drawn((card.weights_sha256, "place", k), partial(pictures.usual_place, figures.usual_place, k)),
                name,
                [f"Found in {figures.presence:.0%} of images", f"Mean weight {figures.mean_weight:.0%}"],
                concept_colour(k),
            )
            for k, (name, figures) in enumerate(zip(card.concepts, report.concepts, strict=True))
        ]
    )
    blocks.note(f"The names are {card.concept_naming}.")


def _show_class(view: View, report: Report) -> None:
    card, label = view.model.card, view.about
    st.selectbox("Class", range(len(card.labels)), format_func=card.labels.__getitem__, **view.bind("about"))
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.class_weights(card, report, label))
    if report.traits:
        with right:
            _show_traits(card, report.traits, label)


def _show_traits(card: Card, traits: Traits, label: int) -> None:
    blocks.question("Which traits set it apart, by the people who labelled CUB?")
    for k, name in enumerate(card.concepts):
        if own := [f"{trait.text} ({trait.share:.0%})" for trait in traits.by_class[label] if trait.concept == k]:
            st.markdown(f"**{plain(name)}** — {plain('; '.join(own))}")
    low, high = traits.interval
    blocks.note(
        f"For {traits.agreement:.0%} of species (95% interval: {low:.0%} to {high:.0%}), the concept whose weight "
        f"stands out most is also the one whose traits stand out most. Chance is {traits.chance:.0%}."
    )
