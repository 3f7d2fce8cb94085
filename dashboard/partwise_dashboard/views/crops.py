"""Real example crops from the test photos."""

import streamlit as st

from partwise.charts.hierarchy import telling_concepts
from partwise.charts.theme import concept_colour
from partwise.evaluation.report import Report
from partwise_dashboard.server import access, models
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.views import answer, download, pickers
from partwise_dashboard.widgets import blocks


def have_data(view: View) -> bool:
    """If not, says how the owner can get some."""
    if examples.test_images(view.key):
        return True
    if not access.is_owner():
        blocks.note("This server has no test photos to show for this model.")
    elif not download.offer_cub(view):
        st.caption("For test photos and example crops, start with `partwise dashboard --data DIR`.")
    if cause := models.why_no_data(view.model):
        blocks.note(f"The --data that was given does not fit this model. {cause}")
    return False


def of_node(view: View, report: Report, node: int) -> None:
    """The concept that matters more at the fork than elsewhere, or else most, in a test photo from each side."""
    if not have_data(view):
        return
    tree, images = view.model.tree, examples.test_images(view.key)
    fork = tree.parents[node] if tree.is_leaf(node) else node
    shares = report.forks[fork - tree.classes].concept_shares or [c.mean_weight for c in report.concepts]
    firsts = (
        next((key for key, sample in images.items() if tree.members[child, sample.label]), None)
        for child in tree.children(fork)
    )
    blocks.question("What does the deciding part look like on each side?")
    telling = telling_concepts(report).get(fork) or [shares.index(max(shares))]
    card, concept = view.model.card, telling[0]
    photos = (examples.photo(view.key, key) for key in firsts if key)
    blocks.cards(
        [
            blocks.Card(
                answer.cutout(pickers.explained(view, photo), concept),
                card.labels[images[photo.key].label],
                [card.concepts[concept]],
                concept_colour(concept),
            )
            for photo in photos
            if photo.subjects
        ]
    )
