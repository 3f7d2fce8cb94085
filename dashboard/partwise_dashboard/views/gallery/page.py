"""The page itself. It reads the per-image table alone, so no click runs the backbone."""

import html
import math
from functools import partial

import numpy as np
import streamlit as st

from partwise.charts import evaluation as charts
from partwise.evaluation.image_table import ImageTable
from partwise.evaluation.pairing import Pairing
from partwise.evaluation.selection import Selection, blame
from partwise.evaluation.wording import AGAINST_TEACHER, Wording
from partwise.explain.story import percent
from partwise.images import PhotoError
from partwise_dashboard import navigation
from partwise_dashboard.server import models
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import answer, data_notice, pickers
from partwise_dashboard.views.gallery import filters
from partwise_dashboard.views.gallery.results import Results, paired, results
from partwise_dashboard.widgets import blocks, components, plain

PURPOSE = f"Test photos, which the model never learnt from, with what it said of each. {answer.CLASS}"
OPENED = "gallery-opened"  # a callback cannot open another page, so it leaves the photo here
PER_PAGE = 18
THUMBNAIL = 250  # pixels


def render() -> None:
    view = pickers.page_top("Gallery", PURPOSE)
    if view.report is None:
        st.info("Gallery needs a model that was trained here. For this classifier, upload your photos on Explain.")
        return
    found, pairing = (view.winner and paired(view)) or (results(view.key), None)
    if pairing is None:
        view.winner = None
    with st.container():
        has_photos = data_notice.have_data(view)
        _show_what_is_missing(view, found)
    if not found.table.names:
        return
    (filters.show if has_photos else filters.describe)(view, found)
    selection = Selection(view.label, view.verdict, view.group, view.outcome, view.blamed, view.bin, view.sort)
    rows = selection.rows(found.table, view.model.tree)
    with st.container():
        if pairing:
            rows = rows[np.isin(rows, _won(view, pairing))]
    shown = rows[[found.photos[row] is not None for row in rows]] if len(rows) else rows
    if isinstance(found.table, ImageTable) and len(rows):
        photos, summary = st.columns([5, 2], gap="medium") if len(shown) else (st.container(), st.container(width=640))
        with summary:
            _show_blame(view, found.table, rows, found.words)
    else:
        photos = st.container()
    with photos:
        blocks.note(_count(found, rows, len(shown)))
        if len(shown):
            _show_grid(view, found, shown)


def _won(view: View, pairing: Pairing) -> np.ndarray:
    """The rows on which only the view's winner is right."""
    assert view.versus and view.winner
    first, second = (pickers.model_names()[key] for key in (view.key, view.versus))
    winner, loser = (first, second) if view.winner == "this" else (second, first)
    blocks.question(f"{winner} is right on these, and {loser} wrong.")
    return pairing.only_first if view.winner == "this" else pairing.only_second


def _show_what_is_missing(view: View, found: Results) -> None:
    if not isinstance(found.table, ImageTable):
        lack = "This model has no table of its test photos yet, so it cannot show how sure it was, or why."
    elif found.unlisted:
        lack = f"{found.unlisted:,} of the test photos are new or relabelled since the table was made."
    else:
        return
    st.info(plain(f"{lack} This command makes the table; then reload the page."), icon=":material/table:")
    st.code(data_notice.evaluate_command(view), language=None, wrap_lines=True)


def _count(found: Results, rows: np.ndarray, shown: int) -> str:
    count = f"{len(rows):,} test photo{'s' * (len(rows) != 1)}, {found.table.wrong[rows].sum():,} {found.words.wrong}."
    if found.words is AGAINST_TEACHER:
        count += " Each is headed by the teacher's answer." * bool(shown)
    return count + f" This server can show {f'{shown:,}' if shown else 'none'} of them." * (shown < len(rows))


def _show_blame(view: View, table: ImageTable, rows: np.ndarray, words: Wording) -> None:
    card, shared_out = view.model.card, blame(table, rows)
    with st.container(key="blame"):
        st.markdown(plain(shared_out.sentence(card, words)))
        blocks.chart(charts.blame(card, shared_out))
        other = words.true_class if shared_out.of_mistakes else "runner-up"
        blocks.note(f"A bar is how far that part pulled towards the verdict, and away from the {other}, on average.")
    rows_as_csv = partial(table.to_csv, card, rows)
    columns = "Its “true” columns hold the teacher's answers." if words is AGAINST_TEACHER else None
    st.download_button("Download these rows", rows_as_csv, "images.csv", "text/csv", help=columns, on_click="ignore")


def _show_grid(view: View, found: Results, rows: np.ndarray) -> None:
    """A page of thumbnails, where a click explains one."""
    pages = math.ceil(len(rows) / PER_PAGE)
    page = min(view.page, pages - 1)
    cards = "".join(_card(view, found, row) for row in rows[page * PER_PAGE :][:PER_PAGE])
    components.clickable("grid", cards, "cards gallery", "photo", partial(st.session_state.__setitem__, OPENED))
    if isinstance(opened := st.session_state.pop(OPENED, None), str):
        view.show(opened)
        navigation.go_to("Explain")
    if pages > 1:
        turned = bound("page", page + 1, lambda number: setattr(view, "page", number - 1))
        st.number_input(f"Page, of {pages:,}", 1, pages, width=140, **turned)


def _card(view: View, found: Results, row: int) -> str:
    card, table, key = view.model.card, found.table, found.photos[row] or ""
    label, said, words = card.labels[table.true[row]], card.labels[table.verdict[row]], found.words
    lines = [f"{words.wrong.capitalize()}: said {said}" if table.wrong[row] else words.right.capitalize()]
    if isinstance(table, ImageTable) and not table.decided[row]:
        lines = ["No verdict"]
    elif isinstance(table, ImageTable):
        lines[0] += f" ({percent(table.probability[row])})"
        if table.wrong[row]:
            lines.append(f"Most to blame: {card.concepts[table.blame[row].argmax()]}")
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
