"""Picking a node of the hierarchy, by tap, keyboard or search, and saying what it is."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.charts.tree import STYLE, Outline
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise.explain.story import percent
from partwise_dashboard import blocks, components, downloads
from partwise_dashboard.state import View, bound
from partwise_dashboard.text import plain

LISTED_LEAVES = 16  # more get a box that scrolls


def browse(view: View, outline: Outline, opened: frozenset[int], keep: Callable[[frozenset[int]], None]) -> None:
    """The search box and the tree. `keep` gets the nodes that are open after a change."""
    tree, names = view.model.tree, view.model.node_names

    def search(node: int) -> None:
        view.node = node
        keep(opened | set(tree.path(node)[:-1]))
        st.session_state["searched"] = True

    def tapped(event: dict[str, Any]) -> None:
        nodes = [node for node in event["nodes"] if node in range(tree.root + 1)]
        if nodes and event["select"]:
            view.node = nodes[0]
        if event["open"] is not None:
            keep(opened.union(nodes) if event["open"] else opened.difference(nodes))

    st.selectbox(
        "Search for a class or a group",
        [*range(tree.classes), *range(tree.root, tree.classes - 1, -1)],
        format_func=names.__getitem__,
        help=GLOSSARY["hierarchy"],
        **bound("node", outline.selected, search),
    )
    add_style()
    data = {"html": outline.html(), "selected": outline.selected, "searched": st.session_state.pop("searched", False)}
    components.mount(Path(__file__).with_name("tree.js"), "tree", data, tapped)


def add_style() -> None:
    st.html(f"<style>{STYLE}</style>")


def naming(view: View) -> str:
    return f"The groups' names are {view.model.card.node_naming}."


def describe(view: View, node: int) -> None:
    model = view.model
    st.subheader(plain(model.node_names[node]), anchor=False)
    if not model.tree.is_leaf(node):
        labels = sorted(model.card.labels[leaf] for leaf in model.tree.leaves(node))
        with st.container(height=90 if len(labels) > LISTED_LEAVES else "content", border=False):
            st.text(", ".join(labels))


def show_fork(explanation: Explanation, node: int) -> None:
    """Which concepts pushed the photo to which side: at this fork, or at the one just above a class."""
    tree = explanation.model.tree
    if not explanation.unfamiliar:
        st.markdown(plain(f"The probability that this photo belongs here: {percent(explanation.mass(node))}."))
    if not explanation.additive:
        return blocks.note("This model mixes probabilities, so a fork's log-odds cannot be split among parts.")
    contest = explanation.at_fork(tree.parents[node] if tree.is_leaf(node) else node)
    blocks.question("Which parts pushed it to which side?")
    st.html(charts.contest(explanation, contest))
    downloads.under_contest(explanation, contest)
    blocks.note(sentences.total(explanation, contest), GLOSSARY["shared"] if contest.shared else None)
