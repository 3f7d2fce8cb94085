"""Small pieces that several pages draw."""

import html
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

import plotly.graph_objects as go
import streamlit as st
from PIL import Image

from partwise.charts import exports
from partwise.charts.exports import Table
from partwise.charts.theme import TITLE_HEIGHT
from partwise.disk.tables import csv_file
from partwise.images import data_url
from partwise_dashboard.widgets import plain

CHART_CONFIG = {"displayModeBar": False}


class Card(NamedTuple):
    picture: str  # a data URL
    title: str
    lines: Sequence[str] = ()
    colour: str = "transparent"
    muted: bool = False
    lead: str = ""  # a line that stands out, above the others


def chart(figure: go.Figure, key: str | None = None, clickable: bool = False) -> list[dict[str, Any]]:
    """Gives the points that were clicked. The page draws the title, since Plotly would cut it off on a phone."""
    spec = figure.to_plotly_json()
    layout = spec["layout"]
    if title := layout.pop("title", {}).get("text"):
        st.html(f'<p class="chart-title">{html.escape(html.unescape(title))}</p>')
        layout["margin"]["t"] -= TITLE_HEIGHT
        layout["height"] -= TITLE_HEIGHT
    clicks: dict[str, Any] = {"on_select": "rerun", "selection_mode": "points"} if clickable else {}
    event = st.plotly_chart(go.Figure(spec), key=key, config=CHART_CONFIG, height=layout["height"], **clicks)
    save_chart(exports.as_typed(figure.layout.title.text or "Chart"), exports.numbers(figure))
    return event.selection.points if clickable else []


def short_table(title: str, rows: Table) -> None:
    question(title)
    st.table([{name: plain(str(cell)) for name, cell in row.items()} for row in rows], hide_index=True)
    save_table(title, rows)


def save_chart(title: str, numbers: Table) -> None:
    """Buttons for the chart above them, which is Plotly's or bars in HTML."""
    _offer_saving(title, SVG="", PNG="", CSV=_csv(numbers))


def save_table(title: str, rows: Table) -> None:
    _offer_saving(title, CSV=_csv(rows), LaTeX=exports.latex(rows))


def _csv(table: Table) -> str:
    return csv_file([*table[:1], *(row.values() for row in table)]).decode()


def _offer_saving(title: str, **contents: str) -> None:
    """The buttons hold the text of each format, but for the pictures. saving.js makes the files, in the browser."""
    buttons = "".join(
        f'<button type="button" aria-label="{format} of: {html.escape(title)}" data-title="{quote(title)}" '
        f'data-contents="{quote(text)}">{format}</button>'
        for format, text in contents.items()
    )
    st.html(f'<div class="downloads">Save as {buttons}</div>')


def headline(text: str) -> None:
    st.html(f'<p class="summary">{html.escape(text)}</p>')


def tagline(text: str) -> None:
    """What a page is for, to someone who has read nothing."""
    st.html(f'<p class="tagline">{html.escape(text)}</p>')


def note(text: str, help: str | None = None) -> None:
    if text.strip():
        st.caption(plain(text), help=help)


def warning(text: str) -> None:
    st.warning(plain(text), icon=":material/warning:")


def question(text: str, help: str | None = None) -> None:
    """A title in the style of the charts' own."""
    st.markdown(f"**{plain(text)}**", help=help)


def picture(url: str, description: str, max_height: str, caption: str = "") -> None:
    image = f'<img class="picture" src="{url}" alt="{html.escape(description)}" style="max-height: {max_height}">'
    st.html(image + f'<p class="picture-key">{html.escape(caption)}</p>' * bool(caption))


def cards(items: Sequence[Card]) -> None:
    figures = (
        f'<figure class="{"muted" * card.muted}">'
        f'<img src="{card.picture}" alt="{html.escape(card.title)}" style="border-color: {card.colour}">'
        f"<figcaption><b>{html.escape(card.title)}</b><strong>{html.escape(card.lead)}</strong>"
        f"{''.join(f'<span>{html.escape(line)}</span>' for line in card.lines)}</figcaption></figure>"
        for card in items
    )
    st.html(f'<div class="cards">{"".join(figures)}</div>')


@st.cache_data(show_spinner=False, max_entries=300, ttl=300)
def drawn(name: tuple[object, ...], _draw: Callable[[], Image.Image]) -> str:
    """A picture as a data URL, drawn once. `name` must hold all that it depends on."""
    return data_url(_draw())
