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


def to_photos(view: View, node: int, label: str = "See its test photos") -> None:
    """A button for a node of the hierarchy, which may be a class."""
    if st.button(plain(label), icon=":material/photo_library:", type="tertiary"):
        open_photos(view, **{"label" if view.model.tree.is_leaf(node) else "group": node})
