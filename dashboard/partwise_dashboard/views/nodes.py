"""Picking a node of the hierarchy, by mouse or by keyboard, and saying what it is."""

from collections.abc import Collection

import plotly.graph_objects as go
import streamlit as st

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard.state import View, bound
from partwise_dashboard.text import plain
from partwise_dashboard.views import blocks


def select(view: View, node: int) -> None:
    view.node, view.opened = node, frozenset({*(view.opened or ()), *view.model.tree.path(node)[:-1]})


def toggle(view: View, node: int) -> None:
    view.opened = (view.opened or frozenset()) ^ {node}


def clickable(view: View, figure: go.Figure, always_open: Collection[int] = ()) -> None:
    """A click selects a node, and opens or closes it."""

    def clicked() -> None:
        for point in st.session_state[key].selection.points:
            if isinstance(node := point.get("customdata"), int):
                select(view, node)
                if node not in always_open:
                    toggle(view, node)
        # A new key clears the chart's selection, or a second click on the same node would only undo it.
        st.session_state["tree-clicks"] = clicks + 1

    clicks = st.session_state.get("tree-clicks", 0)
    key = f"tree-{clicks}"
    st.plotly_chart(
        figure,
        key=key,
        on_select=clicked,
        selection_mode="points",
        config=blocks.CHART_CONFIG,
        height=figure.layout.height,
    )


def choose(view: View, node: int, always_open: Collection[int] = ()) -> None:
    """All that a click on the tree does."""
    tree, names = view.model.tree, view.model.node_names
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Search for a class or a node",
            [*range(tree.classes), *range(tree.root, tree.classes - 1, -1)],
            format_func=names.__getitem__,
            help=GLOSSARY["hierarchy"],
            **bound("node", node, lambda node: select(view, node)),
        )
        st.button(
            "Close node" if node in (view.opened or ()) or node in always_open else "Open node",
            key="toggle-node",
            disabled=tree.is_leaf(node) or node in always_open,
            on_click=lambda: toggle(view, node),
        )


def describe(view: View, node: int) -> None:
    model = view.model
    st.subheader(plain(model.node_names[node]), anchor=False)
    if not model.tree.is_leaf(node):
        labels = sorted(model.card.labels[leaf] for leaf in model.tree.leaves(node))
        with st.container(height=110 if len(labels) > 16 else "content", border=False):
            st.text(", ".join(labels))


def show_fork(explanation: Explanation, node: int) -> None:
    """Which concepts pushed the photo to which side: at this fork, or at the one just above a class."""
    tree = explanation.model.tree
    st.markdown(plain(f"The probability that this photo belongs here: {sentences.percent(explanation.mass(node))}."))
    if not explanation.additive:
        return blocks.note("This model mixes probabilities, so a fork's log-odds cannot be split among concepts.")
    contest = explanation.at_fork(tree.parents[node] if tree.is_leaf(node) else node)
    blocks.chart(charts.contest(explanation, contest, "Which concepts pushed it to which side?"), "fork")
    blocks.note(sentences.sides(explanation, contest), GLOSSARY["shared"] if contest.shared else None)
