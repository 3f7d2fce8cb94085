"""The pages, and their addresses. A page's code is imported when it is first visited."""

import importlib
from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from partwise_dashboard.server import access
from partwise_dashboard.session import state
from partwise_dashboard.session.address import Address
from partwise_dashboard.widgets import components, plain

ICON = str(Path(__file__).with_name("icon.svg"))
MODULES = {  # a page's name is its address
    "Explain": "views.explain.page",
    "Compare": "views.compare",
    "Present": "views.present.page",
    "Evaluation": "views.evaluation.page",
    "Concepts": "views.concepts",
    "Hierarchy": "views.hierarchy.page",
    "Gallery": "views.gallery.page",
    "Train": "views.train.page",
    "Studies": "views.studies.page",
}
TITLES = {"Concepts": "Parts", "Hierarchy": "Tree"}  # where the screen has a plainer word than the address
GROUPS = {
    "Try a photo": ("Explain", "Compare", "Present"),
    "Understand the model": ("Evaluation", "Concepts", "Hierarchy", "Gallery"),
    "Make your own": ("Train",),
    "Run a study": ("Studies",),
}


def page(name: str) -> st.Page:
    def render() -> None:
        importlib.import_module(f"partwise_dashboard.{MODULES[name]}").render()

    return st.Page(render, title=TITLES.get(name, name), url_path=name.lower(), default=name == "Explain")


def go_to(name: str) -> None:
    """Opens another page on the same view."""
    st.switch_page(page(name), query_params=state.current().address())


def run() -> None:
    chosen = st.navigation([page(name) for name in MODULES], position="hidden")
    st.html(Path(__file__).with_name("style.css"))
    components.run_once("history.js")
    components.run_once("saving.js")
    state.begin()
    address = state.write_address()
    with st.container(key="navigation", gap=None):
        bars = [st.container(key=key).empty() for key in ("groups", "pages")]
    notices, opened = st.container(key="notices"), chosen.url_path.title() or "Explain"
    _show_links(bars, opened, address)
    chosen.run()
    if (changed := state.write_address()) != address:
        _show_links(bars, opened, changed)
    for notice in state.notices():
        notices.warning(plain(notice), icon=":material/info:")


def _show_links(bars: list[DeltaGenerator], opened: str, address: Address) -> None:
    """The groups, and under them the open group's pages. Streamlit's own links would drop the view."""
    groups, pages = (bar.container(horizontal=True, vertical_alignment="center", gap="xxsmall") for bar in bars)
    groups.image(ICON, width=24, alt="")
    groups.html('<b class="brand">Partwise</b>', width="content")
    for group, names in GROUPS.items():
        groups.page_link(page(opened if opened in names else names[0]), label=group, query_params=address)
        if opened in names and len(names) > 1:
            for name in names:
                pages.page_link(page(name), query_params=address)
    if not access.is_owner():  # or an owner would not know where their models are
        pages.page_link(page("Studies"), label="Sign in", icon=":material/lock:", query_params=address)
