"""The pages, and their addresses. A page's code is imported when it is first visited."""

import importlib
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from partwise_dashboard.server import access
from partwise_dashboard.session import state
from partwise_dashboard.session.address import Address
from partwise_dashboard.widgets.text import plain

ICON = str(Path(__file__).with_name("icon.svg"))
HISTORY = Path(__file__).with_name("history.js").read_text(encoding="utf-8")
MODULES = {
    "Explain": "views.explain.page",
    "Compare": "views.compare",
    "Hierarchy": "views.hierarchy.page",
    "Concepts": "views.concepts",
    "Evaluation": "views.evaluation.page",
    "Gallery": "views.gallery.page",
    "Present": "views.present.page",
    "Train": "views.train.page",
    "Studies": "views.studies.page",
}


def page(title: str) -> st.Page:
    def render() -> None:
        importlib.import_module(f"partwise_dashboard.{MODULES[title]}").render()

    return st.Page(render, title=title, url_path=title.lower(), default=title == "Explain")


def go_to(title: str) -> None:
    """Opens another page on the same view."""
    st.switch_page(page(title), query_params=state.current().address())


def run() -> None:
    pages = [page(title) for title in MODULES]
    chosen = st.navigation(pages, position="hidden")
    st.html(Path(__file__).with_name("style.css"))
    state.begin()
    address = state.write_address()
    bar, notices = st.container(key="navigation").empty(), st.container(key="notices")
    _show_links(bar, pages, address)
    chosen.run()
    if (changed := state.write_address()) != address:
        _show_links(bar, pages, changed)
    for notice in state.notices():
        notices.warning(plain(notice), icon=":material/info:")


def _show_links(bar: DeltaGenerator, pages: list[st.Page], address: Address) -> None:
    """Streamlit's own links would drop the view, which breaks Back and "open in a new tab"."""
    with bar.container(horizontal=True, vertical_alignment="center", gap="xxsmall"):
        st.image(ICON, width=24, alt="")
        st.html(
            f'<b class="brand">Partwise</b><script>{HISTORY}</script>', width="content", unsafe_allow_javascript=True
        )
        for each in pages:
            st.page_link(each, query_params=address)
        if not access.is_owner():  # or an owner would not know where their models are
            st.page_link(page("Studies"), label="Sign in", icon=":material/lock:", query_params=address)
