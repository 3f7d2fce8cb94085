"""The whole tree, under each rule."""

import json

import streamlit as st

from partwise import Explanation
from partwise.charts import concepts as concept_charts
from partwise.charts.evaluation import RULE_NAMES
from partwise.charts.tree import whole_tree
from partwise.evaluation.report import Report
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import blocks, models
from partwise_dashboard.state import View
from partwise_dashboard.views import choosing, crops, gallery, renaming
from partwise_dashboard.views.hierarchy import nodes


def render() -> None:
    view = choosing.page_top("Hierarchy")
    model, report, shown = view.model, models.report(view.key), choosing.shown(view)
    explanation = shown.explanation if shown and shown.explanation.decided else None
    _choose_rule(view, report)
    if shown and explanation:
        lit = f"Lit: the path of {shown.photo.name}. {sentences.rules_differ(explanation, view.rule)}"
        blocks.note(" ".join([lit, *shown.caveats]))
    usual = explanation.closest_fork if explanation else model.tree.root
    node = usual if view.node is None else view.node
    opened = _opened_at_first(view, explanation, node) if view.opened is None else view.opened
    left, right = st.columns([3, 2], gap="large")
    with left, st.container(gap="xsmall"):
        outline = whole_tree(model, report, explanation, view.rule, opened, node)
        nodes.browse(view, outline, opened, lambda nodes: setattr(view, "opened", nodes))
        _offer_whole_tree(view)
    with right, st.container(border=True, key="node-panel"):
        nodes.describe(view, node)
        _show_figures(view, report, node)
        gallery.to_photos(view, node)
        blocks.note(nodes.naming(view))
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


def _opened_at_first(view: View, explanation: Explanation | None, selected: int) -> frozenset[int]:
    tree = view.model.tree
    ends = [selected, *(explanation.leaves(view.rule).values() if explanation else ())]
    return frozenset({tree.root, *(node for end in ends for node in tree.path(end)[:-1])})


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
        st.markdown("The model's report has no figure for this.")
    elif tree.is_leaf(node):
        st.markdown(f"Under this rule, **{accuracy:.1%}** of this class's test images end here.")
    else:
        fork = report.forks[node - tree.classes]
        st.markdown(f"It takes the right turn for **{accuracy:.1%}** of the {fork.images:,} test images under it.")
        if fork.concept_shares is None:
            blocks.note("This model mixes probabilities, so a fork cannot be split among concepts.")
        else:
            blocks.chart(concept_charts.deciding_concepts(view.model.card, fork.concept_shares))
