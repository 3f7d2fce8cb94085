"""The whole tree, drawn, with the open photo's route under the chosen rule."""

import json
from typing import Any

import streamlit as st

from partwise.charts.evaluation import RULE_NAMES
from partwise.charts.hierarchy import fork_bars
from partwise.checkpoint.card import read_card
from partwise.evaluation.report import Report
from partwise.evaluation.wording import wording
from partwise.explain.glossary import GLOSSARY
from partwise.explain.route import Route, usual_rule
from partwise_dashboard.server import models
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import answer, crops, name_editor, pickers
from partwise_dashboard.views.gallery.links import to_photos
from partwise_dashboard.views.hierarchy import path
from partwise_dashboard.views.pickers import Shown
from partwise_dashboard.widgets import blocks
from partwise_dashboard.widgets.text import plain

LISTED_LEAVES = 16  # more get a box that scrolls
PLAIN_RULES = {"nbdt-soft": "The tree decides", "exact": "The tree retells the verdict"}
MEANINGS = {
    "nbdt-soft": "Each fork answers its own question, and the class whose whole path is likeliest wins.",
    "nbdt-hard": "Each fork answers its own question, and the photo takes the likelier side without looking back.",
    "exact": "The verdict is made first. Each fork then adds up the probabilities of the classes under it.",
    "exact-hard": "Each fork adds up the verdict's probabilities, and the photo takes the likelier side.",
}


def render() -> None:
    view = pickers.page_top("Hierarchy")
    model, report, shown = view.model, models.report(view.key), pickers.shown(view)
    rule = view.rule or usual_rule(model)
    route = Route(shown.explanation, rule) if shown and shown.explanation.decided else None
    _choose_rule(view, report, rule)
    left, right = st.columns([7, 4], gap="medium")
    with left, st.container(gap="xsmall"):
        path.draw(view, route, rule)
    with right:
        panel = st.container()
        if shown and route:
            _show_route(view, shown, route)
        if view.node is not None or route is None:
            with panel, st.container(border=True, key="node-panel"):
                _show_node(view, report, rule, route, model.tree.root if view.node is None else view.node)
        exported = json.dumps(model.tree.export(model.node_names, model.card.classes), indent=1)
        st.download_button("Export as JSON", exported, "hierarchy.json", "application/json", on_click="ignore")


def _choose_rule(view: View, report: Report, rule: str) -> None:
    def choose(chosen: Any) -> None:
        view.rule = chosen

    words = wording(report)
    with st.container(gap="xsmall", key="rule"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.radio(
                f"Who decides, with its test {words.score}",
                PLAIN_RULES,
                format_func=lambda name: f"{PLAIN_RULES[name]}: {report.rules[name]:.1%} {words.right}",
                index=None,
                horizontal=True,
                label_visibility="collapsed",
                **bound("plain-rule", rule if rule in PLAIN_RULES else None, choose),
            )
            with st.popover("All four rules", type="tertiary"):
                st.radio(
                    f"Rule at each fork, with its test {words.score}",
                    RULE_NAMES,
                    format_func=lambda name: f"{RULE_NAMES[name]}: {report.rules[name]:.1%}",
                    captions=[MEANINGS[name] for name in RULE_NAMES],
                    help=GLOSSARY["rule"],
                    **bound("rule", rule, choose),
                )
        untrained = rule.startswith("nbdt") and usual_rule(view.model) == "exact"
        named = "" if rule in PLAIN_RULES else f"{RULE_NAMES[rule]}: {report.rules[rule]:.1%} {words.right}. "
        blocks.note(named + MEANINGS[rule] + " This model has no layer that was trained for that." * untrained)


def _show_route(view: View, shown: Shown, route: Route) -> None:
    with st.container(gap="xsmall"):
        blocks.question(f"The lit path: {shown.photo.name}")
        answer.plain_photo(shown, "9rem", 400)
        answer.credit(shown)
        path.questions(view, route, view.node)
        dashed = f"The {'soft' if route.rule.endswith('hard') else 'hard'} rule's path is dashed."
        blocks.note(" ".join([route.outcome, *[dashed] * bool(route.twin), *shown.caveats]))


def _show_node(view: View, report: Report, rule: str, route: Route | None, node: int) -> None:
    model, tree = view.model, view.model.tree
    st.subheader(plain(model.node_names[node]), anchor=False)
    if not tree.is_leaf(node):
        labels = sorted(model.card.labels[leaf] for leaf in tree.leaves(node))
        with st.container(height=70 if len(labels) > LISTED_LEAVES else "content", border=False):
            st.text(", ".join(labels))
    _show_figures(view, report, rule, node)
    if route and (node in route.taken or node == route.leaf):
        path.at_node(route, node)
    to_photos(view, node)
    if rule != "exact":
        blocks.note("Gallery shows them with the model's verdicts, and not with this rule's answers.")
    if not tree.is_leaf(node):
        fork = node - tree.classes
        renamed = model.card.nodes[fork] != read_card(model.folder).nodes[fork]
        blocks.note("A user gave this name." if renamed else f"This name is {model.card.node_naming}.")
        name_editor.rename_node(view, node)
    crops.of_node(view, report, node)


def _show_figures(view: View, report: Report, rule: str, node: int) -> None:
    tree = view.model.tree
    if (accuracy := report.node_accuracy(node, rule)) is None:
        st.markdown("The model's report has no figure for this.")
    elif tree.is_leaf(node):
        st.markdown(f"Under this rule, **{accuracy:.1%}** of this class's test images end here.")
    else:
        images = report.forks[node - tree.classes].images
        side = wording(report).true_class
        st.markdown(f"It turns towards the {side} for **{accuracy:.1%}** of the {images:,} test images under it.")
        if bars := fork_bars(view.model.card, report, node):
            blocks.question(
                "Which parts matter more here than usual?", "Over the test images, in the verdict's own split."
            )
            st.html(bars)
