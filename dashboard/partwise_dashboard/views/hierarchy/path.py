"""A photo's path, for any page: as a few questions, lit in the drawn tree, and split among its parts at a fork."""

import contextlib
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st
from PIL import Image

from partwise import Explanation
from partwise.charts import drawing
from partwise.charts import explanation as charts
from partwise.charts.hierarchy import lit_route, model_drawing, question_list
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise.explain.route import NAMED_PARTS, Route
from partwise.explain.story import percent
from partwise.images import PhotoError
from partwise_dashboard import navigation
from partwise_dashboard.server import models
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View
from partwise_dashboard.widgets import blocks, components, plain


def show(view: View, explanation: Explanation) -> None:
    """Explain's block. It follows the verdict's own path, and says where the tree would end if it decided."""
    route = Route(explanation)
    node = route.closest_fork if view.node is None else view.node
    left, right = st.columns([6, 5], gap="large")
    with left, st.container(gap="xsmall"):
        blocks.question("Which questions lead to the verdict?", GLOSSARY["path"])
        questions(view, route, node)
        if (rule := view.model.usual_rule) != route.rule:
            blocks.note(Route(explanation, rule).outcome)
        if st.button("See the whole tree", icon=":material/account_tree:", type="tertiary"):
            view.node = None
            navigation.go_to("Hierarchy")
    with right, st.container(border=True, key="node-panel"):
        st.subheader(plain(route.names[node]), anchor=False)
        at_node(route, node)


def _pick(view: View, node: str) -> None:
    if node.isdecimal() and int(node) <= view.model.tree.root:
        view.node = int(node)


def questions(view: View, route: Route, selected: int | None) -> None:
    st.html(f"<style>{drawing.STYLE}</style>")
    components.clickable("path", question_list(route), "path", "node", partial(_pick, view), str(selected))
    if route.recovery:
        st.info(plain(route.recovery), icon=":material/alt_route:")
    if route.explanation.additive:
        blocks.note(NAMED_PARTS)


def at_node(route: Route, node: int) -> None:
    """Which concepts pushed the photo to which side: at this fork, or at the one just above a class."""
    explanation, tree = route.explanation, route.tree
    if not explanation.unfamiliar and node != tree.root:
        st.markdown(plain(f"The probability that this photo belongs here: {percent(route.probability(node))}."))
    if not explanation.additive:
        return blocks.note("This model mixes probabilities, so a fork's log-odds cannot be split among parts.")
    contest = route.contest(tree.parents[node] if tree.is_leaf(node) else node)
    blocks.question("Which parts pushed this photo to which side?")
    st.html(charts.contest(explanation, contest))
    margins = dict(zip(explanation.card.concepts, contest.margins, strict=True)) | {"no one part": contest.remainder}
    title = f"{route.names[contest.first]} against {route.names[contest.second]}"
    blocks.save_chart(title, [{"concept": name, "log-odds": margin} for name, margin in margins.items()])
    blocks.note(sentences.total(explanation, contest), GLOSSARY["remainder"] if contest.remainder else None)


def draw(view: View, route: Route | None, rule: str = "exact") -> None:
    """The whole tree, with `route` lit, and each node's test accuracy under `rule`."""
    data = {
        "drawing": model_drawing(view.model.card, view.report, rule, contact_sheet(view)),
        "lighting": lit_route(route) if route else None,
        "selected": view.node,
    }
    st.html(f"<style>{drawing.STYLE}</style>")
    script = Path(__file__).with_name("drawn.js")
    components.mount(script, "tree", data, lambda event: _pick(view, str(event.get("node"))), library=drawing.SCRIPT)


def contact_sheet(view: View) -> dict[str, Any] | None:
    return _contact_sheet(view.key, models.data_key(view.key))


@st.cache_resource(show_spinner="Fetching a photo of each class…", max_entries=2 * models.LOADED)
def _contact_sheet(model_key: str, data_key: object) -> dict[str, Any] | None:
    photos: dict[int, Image.Image] = {}
    for sample in examples.test_images(model_key).values():
        if sample.label not in photos:
            with contextlib.suppress(PhotoError):  # the class's next photo serves as well
                photos[sample.label] = sample.image(2 * drawing.THUMBNAIL)
    return drawing.contact_sheet(models.load(model_key).tree, photos)
