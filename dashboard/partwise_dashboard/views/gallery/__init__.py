"""The Gallery page: from a figure to its photos, and the concepts to blame for them."""

from partwise_dashboard.views.gallery.links import open_photos, to_photos
from partwise_dashboard.views.gallery.page import render

__all__ = ["open_photos", "render", "to_photos"]
