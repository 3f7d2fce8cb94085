"""Ways into Gallery from other pages."""

import streamlit as st

from partwise_dashboard import navigation
from partwise_dashboard.session.state import View
from partwise_dashboard.widgets.text import plain

FILTERS = ("label", "verdict", "group", "outcome", "blamed", "bin", "winner")  # fields of the view


def set_filters(view: View, **filters: object) -> None:
    """These, and no others."""
    view.reset(*FILTERS, "page")
    for name, value in filters.items():
        setattr(view, name, value)


def open_photos(view: View, **filters: object) -> None:
    set_filters(view, **filters)
    navigation.go_to("Gallery")


def link_to_photos(view: View, text: str, **filters: object) -> None:
    if st.button(plain(text), icon=":material/photo_library:", type="tertiary"):
        open_photos(view, **filters)
