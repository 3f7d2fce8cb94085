"""Ways into Gallery from other pages."""

from partwise_dashboard import navigation
from partwise_dashboard.session.state import View

FILTERS = ("label", "verdict", "group", "outcome", "blamed", "bin", "winner")  # fields of the view


def set_filters(view: View, **filters: object) -> None:
    """These, and no others."""
    view.reset(*FILTERS, "page")
    for name, value in filters.items():
        setattr(view, name, value)


def open_photos(view: View, **filters: object) -> None:
    set_filters(view, **filters)
    navigation.go_to("Gallery")
