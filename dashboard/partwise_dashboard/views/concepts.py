"""The Parts page: what each concept is, and who relies on it."""

import html
from functools import partial
from itertools import islice

import streamlit as st

from partwise.charts import evaluation as charts
from partwise.charts import pictures, tables
from partwise.charts.theme import concept_colour
from partwise.checkpoint.card import Card
from partwise.evaluation.report import Traits
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.views import data_notice, name_editor, pickers
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain

EXAMPLES = 4  # photos of each part
SEARCHED = 8  # photos that are read to find them


def render() -> None:
    view = pickers.page_top(
        "Parts", "The model cuts every photo into these parts. Here each is lit up in a few photos."
    )
    card = view.model.card
    _show_examples(view)
    name_editor.rename_concepts(view)
    if (report := view.report) is None:
        return blocks.note(f"{card.recipe.about.notice} There are no figures for them: it was not trained here.")
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.expert_accuracy(card, report))
    with right:
        blocks.short_table("How does each part do?", tables.concepts(card, report))
        blocks.note(GLOSSARY["weight"])
    blocks.note(f"The names are {card.concept_naming.replace('concept', 'part')}.")
    st.divider()
    left, right = st.columns(2, gap="large")
    with left:
        st.selectbox("Part", range(len(card.concepts)), format_func=card.concepts.__getitem__, **view.bind("concept"))
        blocks.chart(charts.leaning_classes(card, report, view.concept))
    with right:
        st.selectbox("Class", range(len(card.labels)), format_func=card.labels.__getitem__, **view.bind("about"))
        blocks.chart(charts.class_weights(card, report, view.about))
        if report.traits:
            _show_traits(card, report.traits, view.about)


def _show_examples(view: View) -> None:
    """In the first samples that have each part, or else in the visitor's uploads."""
    model, strips, credits = view.model, [], {}
    keys = [*examples.offered(view.key), *view.shelf.photos][:SEARCHED]
    for concept, name in enumerate(model.card.concepts):
        photos = (photo for key in keys if (photo := pickers.find_photo(view, key)) and photo.subjects)
        having = (photo for photo in photos if (photo.reading(model, 0).evidence.assignment == concept).any())
        urls = []
        for photo in islice(having, EXAMPLES):
            draw = partial(pictures.lit_part, photo.reading(model, 0).unpacked(photo.image()), concept)
            urls.append(blocks.drawn((model.fingerprint, photo.token, "lit", concept), draw))
            credits[photo.key] = f"{photo.name}. {photo.credit}" if photo.links else ""
        caption = f'<b class="key"><i style="background: {concept_colour(concept)}"></i>{html.escape(name)}</b>'
        strips.append(blocks.photo_strip(urls, f"The {name} in a photo", caption))
    st.html(f'<div class="strips">{"".join(strips)}</div>')
    blocks.note(" ".join(credits.values()) if keys else "Upload a few photos on Explain, and their parts appear here.")
    if not keys:
        data_notice.show_sheet(view)


def _show_traits(card: Card, traits: Traits, label: int) -> None:
    blocks.question("Which traits set it apart, by the people who labelled CUB?")
    for k, name in enumerate(card.concepts):
        if own := [f"{trait.text} ({trait.share:.0%})" for trait in traits.by_class[label] if trait.concept == k]:
            st.markdown(f"**{plain(name)}** — {plain('; '.join(own))}")
    low, high = traits.interval
    blocks.note(
        f"For {traits.agreement:.0%} of species (95% interval: {low:.0%} to {high:.0%}), the part whose weight "
        f"stands out most is also the one whose traits stand out most. Chance is {traits.chance:.0%}."
    )
