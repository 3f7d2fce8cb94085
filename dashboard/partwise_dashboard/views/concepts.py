"""The Parts page: what each concept is, and who relies on it."""

import html
from collections.abc import Callable
from functools import partial

import streamlit as st

from partwise.charts import evaluation as charts
from partwise.charts import tables
from partwise.charts.grid import FORMATS, Grid
from partwise.checkpoint.card import Card
from partwise.evaluation.report import Traits
from partwise.explain.glossary import GLOSSARY
from partwise.images import data_url
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.views import data_notice, name_editor, pickers
from partwise_dashboard.widgets import blocks, plain

ROWS, MOST_ROWS = 4, 12  # of the grid


def render() -> None:
    view = pickers.page_top(
        "Parts", "The model cuts every photo into these parts. Here each is lit up in a few photos."
    )
    card = view.model.card
    _show_grid(view)
    name_editor.rename_concepts(view)
    if (report := view.report) is None:
        return blocks.note(f"{card.recipe.about.notice} There are no figures for them: it was not trained here.")
    blocks.short_table("How does each part do?", tables.concepts(card, report))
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


def _show_grid(view: View) -> None:
    """Of the visitor's uploads, or else of the first samples. In a group photo, it is of the largest face."""
    model, uploads = view.model, {key: photo.name for key, photo in view.shelf.photos.items() if photo.subjects}
    titles = uploads | {key: title for key, (title, _) in examples.offered(view.key).items()}
    if not titles:
        blocks.note("Upload a few photos on Explain, and their parts appear here.")
        return data_notice.show_sheet(view)
    keys = {f"{number}. {title}": key for number, (key, title) in enumerate(titles.items(), start=1)}
    first = list(keys)[: min(len(uploads) or ROWS, ROWS)]
    chosen = st.multiselect("Photos, with any that you upload on Explain", keys, first, max_selections=MOST_ROWS)
    photos = [photo for title in chosen if (photo := pickers.find_photo(view, keys[title])) and photo.subjects]
    if not photos:
        return

    def file(format: str) -> bytes:
        return Grid(pickers.explained_by(model, photo, 0).explanation for photo in photos).file(format)

    url = _drawn((model.fingerprint, model.card.concepts, *(photo.token for photo in photos)), partial(file, "svg"))
    described = html.escape(f"Each photo with its parts: {', '.join(model.card.concepts)}")
    style = "width: 100%; min-width: 50rem; max-width: 70rem"  # on a phone it scrolls, and so stays legible
    st.html(f'<div style="overflow-x: auto" tabindex="0"><img src="{url}" alt="{described}" style="{style}"></div>')
    with st.container(horizontal=True):
        for format in FORMATS:
            st.download_button(f"Save as {format.upper()}", partial(file, format), f"parts.{format}", on_click="ignore")
    credits = (f"{photo.name}. {photo.credit}" for photo in photos if photo.links)
    blocks.note(" ".join([GLOSSARY["pull" if model.card.wrapped else "weight"], *credits]))


@st.cache_data(show_spinner=False, max_entries=20, ttl=300)
def _drawn(name: tuple[object, ...], _svg: Callable[[], bytes]) -> str:
    return data_url(_svg(), "svg+xml")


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
