"""The whole tree, drawn, with the open photo's route under the chosen rule."""

import json

import streamlit as st

from partwise.charts.evaluation import RULE_NAMES
from partwise.charts.exhibit import caveats
from partwise.charts.hierarchy import fork_bars, telling_concepts
from partwise.charts.theme import concept_colour
from partwise.checkpoint.card import read_card
from partwise.evaluation.report import Report
from partwise.evaluation.wording import wording
from partwise.explain.glossary import GLOSSARY
from partwise.explain.route import Route
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.views import answer, data_notice, name_editor, pickers
from partwise_dashboard.views.gallery.filters import link_to_photos
from partwise_dashboard.views.hierarchy import path
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks, plain

LISTED_LEAVES = 16  # more get a box that scrolls
PURPOSE = (
    "All that the model can name, grouped by likeness. Each fork is a question; the bold path is the open photo's."
)


def render() -> None:
    view = pickers.page_top("Tree", PURPOSE)
    model, report, shown = view.model, view.report, pickers.shown(view)
    rule = view.rule
    route = Route(shown.explanation, rule) if shown and shown.explanation.decided else None
    left, right = st.columns([7, 4], gap="medium")
    with left, st.container(gap="xsmall"):
        path.draw(view, route, rule)
        if report:
            _choose_rule(view, report)
    with right:
        panel = st.container()
        if shown and route:
            _show_route(view, shown, route)
        if view.node is not None or route is None:
            with panel, st.container(border=True, key="node-panel"):
                _show_node(view, report, rule, route, model.tree.root if view.node is None else view.node)
        exported = json.dumps(model.tree.export(model.node_names, model.card.classes), indent=1)
        st.download_button("Export as JSON", exported, "hierarchy.json", "application/json", on_click="ignore")


def _choose_rule(view: View, report: Report) -> None:
    """The tree opens on the exact rule, so a photo's figures are those of Explain."""
    words = wording(report)
    with st.expander("Could the tree decide by itself?", expanded=view.rule != "exact"):
        st.radio(
            "Who decides, and how",
            RULE_NAMES,
            format_func=lambda name: f"{RULE_NAMES[name]}: {report.rules[name]:.1%} {words.right}",
            captions=[GLOSSARY[name] for name in RULE_NAMES],
            help=GLOSSARY["NBDT"],
            **view.bind("rule"),
        )
        if view.rule.startswith("nbdt") and view.model.usual_rule == "exact":
            blocks.note("This model has no layer that was trained for that.")


def _show_route(view: View, shown: Explained, route: Route) -> None:
    with st.container(gap="xsmall"):
        blocks.question(f"The open photo: {shown.photo.name}")
        answer.plain_photo(shown, "9rem", 400)
        answer.credit(shown)
        path.questions(view, route, view.node)
        dashed = f"The {'soft' if route.rule.endswith('hard') else 'hard'} rule's path is dashed."
        remarks = [route.outcome] * (route.rule != "exact") + [dashed] * bool(route.twin)
        blocks.note(" ".join(remarks + caveats(shown.explanation, shown.edits)))


def _show_node(view: View, report: Report | None, rule: str, route: Route | None, node: int) -> None:
    model, tree = view.model, view.model.tree
    st.subheader(plain(model.node_names[node]), anchor=False)
    if not tree.is_leaf(node):
        labels = sorted(model.card.labels[leaf] for leaf in tree.leaves(node))
        with st.container(height=70 if len(labels) > LISTED_LEAVES else "content", border=False):
            st.text(", ".join(labels))
    if report and (bars := fork_bars(model.card, report, node)):
        blocks.question("Which parts matter more here than usual?", "Over the test photos.")
        st.html(bars)
    if route and (node in route.taken or node == route.leaf):
        path.at_node(route, node)
    if not tree.is_leaf(node):
        fork = node - tree.classes
        renamed = model.card.nodes[fork] != read_card(model.folder).nodes[fork]
        blocks.note("A user gave this name." if renamed else f"This name is {model.card.node_naming}.")
        name_editor.rename_node(view, node)
    if report:
        link_to_photos(view, "See its test photos", **{"label" if tree.is_leaf(node) else "group": node})
        blocks.note(
            "Gallery shows them with the model's verdicts, and not with this rule's answers." * (rule != "exact")
        )
        if data_notice.have_data(view):
            _show_sides(view, report, node)


def _show_sides(view: View, report: Report, node: int) -> None:
    """The concept that matters more at the fork than elsewhere, or else most, in a test photo from each side."""
    card, tree, images, cards = view.model.card, view.model.tree, examples.test_images(view.key), []
    fork = tree.parents[node] if tree.is_leaf(node) else node
    shares = report.forks[fork - tree.classes].concept_shares or [c.mean_weight for c in report.concepts]
    concept = (telling_concepts(report).get(fork) or [shares.index(max(shares))])[0]
    for child in tree.children(fork):
        key = next((key for key, sample in images.items() if tree.members[child, sample.label]), None)
        if key and (photo := examples.photo(view.key, key)).subjects:
            cutout = answer.cutout(pickers.explained(view, photo), concept)
            cards.append(blocks.Card(cutout, card.labels[images[key].label], colour=concept_colour(concept)))
    blocks.question(f"What does the {card.concepts[concept]} look like on each side?")
    blocks.cards(cards)
