"""The user's library of models, and the cache that training fills."""

import io
import time
from functools import partial
from pathlib import Path

import streamlit as st

from partwise.checkpoint import library
from partwise.checkpoint.card import CARD
from partwise.data.listing import some_of
from partwise.disk import cache_size
from partwise.evaluation.confidence import overall
from partwise.evaluation.wording import wording
from partwise_dashboard import navigation
from partwise_dashboard.server import access, models
from partwise_dashboard.server.settings import settings
from partwise_dashboard.session import examples, state
from partwise_dashboard.views import actions
from partwise_dashboard.visitor import showing_failure
from partwise_dashboard.widgets import blocks, plain


def show() -> None:
    st.subheader("Your models", anchor=False)
    if not (kept := library.kept()):
        blocks.note("Models that you train or add stay here, and in the picker of every page.")
    for name, folder in sorted(kept.items(), key=lambda item: -_made(item[1])):
        with st.container(border=True, key=f"train-model-{name}"):
            _show_model(name, folder)
    with st.expander("Add a model from a zip"):
        actions.drop_box("Zip of a model", "train-added", _add)
    _show_cache()


def _add(name: str, contents: bytes) -> None:
    before = library.kept()
    added = library.add(io.BytesIO(contents), name).name
    actions.tell(f"{name} is here already, as {added}." if added in before else f"{name} has been added, as {added}.")


def _made(folder: Path) -> float:
    return (folder / CARD).stat().st_mtime


def open_model(folder: Path) -> None:
    """On Explain, with one of its test photos."""
    state.switch_model(key := models.key_of(folder))
    state.current().show(next(iter(examples.offered(key)), None))
    navigation.go_to("Explain")


def _show_model(name: str, folder: Path) -> None:
    key = models.key_of(folder)
    with st.container(horizontal=True, vertical_alignment="center"):
        title = models.title(key)
        st.markdown(f"**{plain(title)}**" + f" :gray[{plain(name)}]" * (name != title), width="stretch")
        if st.button("Open", key=f"train-open-{name}"):
            open_model(folder)
        packed = access.owner_only(partial(library.pack, folder))
        st.download_button("Download", packed, f"{name}.zip", "application/zip", f"train-get-{name}", on_click="ignore")
        actions.destructive_button("Delete", "This cannot be undone.", f"train-delete-{name}", _delete, name, key)
    with showing_failure():
        report = models.report(key)
        score = f"{wording(report).headline}: {overall(report.confusion).estimate}, on {report.images:,} photos."
        card, made = models.card(key), time.strftime("%d %b %Y, %H:%M", time.localtime(_made(folder)))
        blocks.note(f"{made}. {some_of(list(card.labels))}, in {len(card.concepts)} parts. {score} {report.foreground}")
        for caution in report.cautions:
            blocks.warning(caution)


def _delete(name: str, key: str) -> None:
    library.delete(name)
    if state.current().key == key:
        state.switch_model(models.default_key())


def _show_cache() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        size, cap = _cache_bytes(), cache_size.cap()
        text = f"A cache makes training again quicker. It holds {size / 1e6:,.0f} MB, of at most {cap / 1e6:,.0f} MB."
        st.caption(text, width="content")
        st.button("Clear the cache", type="tertiary", disabled=not size, **actions.on_click(_clear_cache))


@st.cache_data(show_spinner=False, ttl=20)
def _cache_bytes() -> int:
    return cache_size.size()


def _clear_cache() -> None:
    data = settings().data
    cache_size.clear(keep_archives=data is not None and data.is_file())  # the pages read from that zip's copy
    _cache_bytes.clear()
