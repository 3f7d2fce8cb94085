"""The Hierarchy page: the whole tree, under each rule."""

import json

import streamlit as st

from partwise import Explanation
from partwise.charts import concepts as concept_charts
from partwise.charts.evaluation import RULE_NAMES
from partwise.charts.tree import whole_tree
from partwise.evaluation.report import Report
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import models
from partwise_dashboard.state import View
from partwise_dashboard.views import blocks, choosing, crops, nodes, renaming


def render() -> None:
    view = choosing.page_top("Hierarchy")
    model, report, shown = view.model, models.report(view.key), choosing.shown(view)
    explanation = shown.explanation if shown and shown.explanation.decided else None
    _choose_rule(view, report)
    leaves = _lit_leaves(view, explanation)
    if shown and explanation:
        blocks.note(f"Lit: the path of {shown.photo.name}. {sentences.rules_differ(explanation, view.rule)}")
    node = model.tree.root if view.node is None else view.node
    left, right = st.columns([3, 2], gap="large")
    with left:
        _offer_whole_tree(view)
        with st.container(height=620, border=False):
            figure = whole_tree(model, report, explanation, view.rule, leaves, view.opened or (), node)
            nodes.clickable(view, figure)
    with right, st.container(border=True, key="node-panel"):
        nodes.choose(view, node)
        nodes.describe(view, node)
        _show_figures(view, report, node)
        renaming.rename_node(view, node)
        crops.of_node(view, report, node)


def _choose_rule(view: View, report: Report) -> None:
    st.radio(
        "Rule at each fork, with its test accuracy",
        RULE_NAMES,
        format_func=lambda rule: f"{RULE_NAMES[rule]}: {report.rules[rule]:.1%}",
        horizontal=True,
        help=GLOSSARY["rule"],
        **view.bind("rule"),
    )


def _lit_leaves(view: View, explanation: Explanation | None) -> dict[str, int]:
    """Opens the way to them once, so that the visitor can still close it."""
    leaves = explanation.leaves(view.rule) if explanation else {}
    if view.opened is None:
        tree = view.model.tree
        view.opened = frozenset({tree.root, *(node for leaf in leaves.values() for node in tree.path(leaf)[:-1])})
    return {RULE_NAMES[rule]: leaf for rule, leaf in leaves.items()}


def _offer_whole_tree(view: View) -> None:
    def open_only(opened: range) -> None:
        view.opened = frozenset(opened)

    model, tree = view.model, view.model.tree
    exported = json.dumps(tree.export(model.node_names, model.card.classes), indent=1)
    with st.container(horizontal=True):
        st.button("Open all", on_click=open_only, args=[range(tree.classes, tree.root + 1)])
        st.button("Close all", on_click=open_only, args=[range(tree.root, tree.root + 1)])
        st.download_button("Export as JSON", exported, "hierarchy.json", "application/json", on_click="ignore")


def _show_figures(view: View, report: Report, node: int) -> None:
    tree = view.model.tree
    if (accuracy := report.node_accuracy(node, view.rule)) is None:
        st.markdown("No test image belongs here.")
    elif tree.is_leaf(node):
        st.markdown(f"The model's verdict is right on **{accuracy:.1%}** of this class's test images.")
    else:
        fork = report.forks[node - tree.classes]
        st.markdown(f"It takes the right turn for **{accuracy:.1%}** of the {fork.images:,} test images under it.")
        if fork.concept_shares is None:
            blocks.note("This model mixes probabilities, so a fork cannot be split among concepts.")
        else:
            blocks.chart(concept_charts.deciding_concepts(view.model.card, fork.concept_shares))
