"""A page of thumbnails. A click on one explains it."""

import html
import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import streamlit as st

from partwise.evaluation.image_table import ImageTable
from partwise.explain.story import percent
from partwise.images import PhotoError
from partwise_dashboard import navigation
from partwise_dashboard.server import models
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views.gallery.results import Results
from partwise_dashboard.widgets import blocks, components

OPENED = "gallery-opened"  # a callback cannot open another page, so it leaves the photo here
PER_PAGE = 18
THUMBNAIL = 250  # pixels


def show(view: View, results: Results, rows: np.ndarray, remarks: Mapping[int, str]) -> None:
    """`remarks` are one more line for some rows."""
    pages = math.ceil(len(rows) / PER_PAGE)
    page = min(view.page, pages - 1)
    cards = "".join(_card(view, results, row, remarks.get(row)) for row in rows[page * PER_PAGE :][:PER_PAGE])
    components.clickable("grid", cards, "cards gallery", "photo", partial(st.session_state.__setitem__, OPENED))
    if isinstance(opened := st.session_state.pop(OPENED, None), str):
        view.show(opened)
        navigation.go_to("Explain")
    if pages > 1:
        turned = bound("page", page + 1, lambda number: setattr(view, "page", number - 1))
        st.number_input(f"Page, of {pages:,}", 1, pages, width=140, **turned)


def _card(view: View, results: Results, row: int, remark: str | None) -> str:
    card, table, key = view.model.card, results.table, results.photos[row] or ""
    label, said, words = card.labels[table.true[row]], card.labels[table.verdict[row]], results.words
    lines = [f"{words.wrong.capitalize()}: said {said}" if table.wrong[row] else words.right.capitalize()]
    if isinstance(table, ImageTable) and not table.decided[row]:
        lines = ["No verdict"]
    elif isinstance(table, ImageTable):
        lines[0] += f" ({percent(table.probability[row])})"
        if table.wrong[row]:
            lines.append(f"Most to blame: {card.concepts[table.blame[row].argmax()]}")
    if remark:
        lines.append(remark)
    sample = examples.test_images(view.key)[key]
    try:
        picture = blocks.drawn((models.data_key(view.key), key, "thumbnail"), partial(sample.image, THUMBNAIL))
    except PhotoError as error:  # the file has gone since the data was opened
        picture, lines = "", [str(error)]
    name = html.escape(sample.name.encode(errors="backslashreplace").decode())
    return (
        f'<figure class="{"wrong" if table.wrong[row] else "right"}">'
        f'<button type="button" data-photo="{key}" title="{name}" aria-label="Explain {name}">'
        f'<img src="{picture}" alt=""></button><figcaption><b>{html.escape(label)}</b>'
        f"{''.join(f'<span>{html.escape(line)}</span>' for line in lines)}</figcaption></figure>"
    )
