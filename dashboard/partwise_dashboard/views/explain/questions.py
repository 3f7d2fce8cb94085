"""The questions that follow a verdict: why not another class, what if a part were missing, and by which way."""

import streamlit as st

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.charts.tree import photo_path
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import blocks, downloads
from partwise_dashboard.state import View, bound
from partwise_dashboard.text import plain
from partwise_dashboard.views import choosing, likeness
from partwise_dashboard.views.choosing import Shown
from partwise_dashboard.views.hierarchy import nodes


def why_not(view: View, shown: Shown) -> None:
    explanation, model = shown.explanation, view.model
    labels, rival = model.card.labels, choosing.rival(view, explanation)
    contest = explanation.against(rival)
    left, right = st.columns([5, 6], gap="large")
    with left:
        blocks.question(f"Why not {labels[rival]}?", GLOSSARY["rival"])
        picker = bound("rival", rival, lambda label: setattr(view, "rival", label))
        st.selectbox(
            "Why not…", explanation.ranking[1:], format_func=labels.__getitem__, label_visibility="collapsed", **picker
        )
        st.markdown(plain(sentences.decided_by(explanation, contest)))
        blocks.note("A part can speak for both. Here, only the difference counts.")
        st.html(charts.contest(explanation, contest))
        downloads.under_contest(explanation, contest)
        fork = model.node_names[model.tree.fork_between(explanation.index, rival)]
        blocks.note(f"{sentences.total(explanation, contest)} The two part at the fork “{fork}”.")
    with right:
        likeness.show(view, shown, rival)


def what_if(view: View, explanation: Explanation) -> None:
    if explanation.unfamiliar:
        return blocks.note("The curves are left out: the model's probabilities mean little for an unfamiliar photo.")
    left, right = st.columns([6, 5], gap="large")
    with left:
        blocks.chart(charts.ablation_curves(explanation, view.order))
    with right:
        blocks.question("What is enough, and what would flip it?", GLOSSARY["curves"])
        for sentence in sentences.smallest_sets(explanation):
            st.markdown(plain(sentence))
        orders = {"share": "Largest share first", "weight": "Largest weight first"}
        st.segmented_control(
            "Order of the curves", orders, format_func=orders.__getitem__, required=True, **view.bind("order")
        )


def which_way(view: View, explanation: Explanation) -> None:
    node = explanation.closest_fork if view.node is None else view.node
    unfolded = (
        frozenset(view.model.tree.path(node)[:-1] if view.node else ()) if view.unfolded is None else view.unfolded
    )
    left, right = st.columns([6, 5], gap="large")
    with left, st.container(gap="xsmall"):
        blocks.question("Which way did the photo go through the hierarchy?", GLOSSARY["path"])
        outline = photo_path(explanation, unfolded, node)
        nodes.browse(view, outline, unfolded, lambda opened: setattr(view, "unfolded", opened))
        blocks.note(f"The tree regroups the verdict; it never changes it. {nodes.naming(view)}")
    with right, st.container(border=True, key="node-panel"):
        nodes.describe(view, node)
        nodes.show_fork(explanation, node)
