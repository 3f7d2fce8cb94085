"""The Explain page: one photo, why the model decided as it did, and what would change its mind."""

import streamlit as st

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.charts.document import render_report
from partwise.charts.tree import photo_path
from partwise.checkpoint.card import Card
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import navigation
from partwise_dashboard.state import View, bound
from partwise_dashboard.text import plain
from partwise_dashboard.views import answer, batch, blocks, choosing, faces, nodes
from partwise_dashboard.views.choosing import Shown


def render() -> None:
    view = choosing.choose_model_and_photo()
    with st.container():
        batch.show_uploads(view)
    photo = choosing.find_photo(view, view.photo)
    if photo is None:
        return _invite(view)
    if not photo.subjects:
        return faces.offer_crop(view, photo)
    shown = choosing.explained(view, photo, view.face, view.hidden)
    _show_answer(view, shown)
    blocks.question("What did each expert see, and say?", GLOSSARY["expert"])
    answer.votes(shown)
    if shown.explanation.decided:
        st.divider()
        _show_what_ifs(shown)
        st.divider()
        _show_path(view, shown.explanation)


def _invite(view: View) -> None:
    st.title(plain(view.model.card.title), anchor=False)
    st.markdown("Upload a photo to see it explained. With `--data DIR`, test images are offered as samples.")
    _show_scope(view.model.card)
    if (sheet := view.model.folder / "partitions.jpg").is_file():
        st.image(sheet, "How this model cuts up test images")


def _show_answer(view: View, shown: Shown) -> None:
    explanation = shown.explanation
    left, right = st.columns([5, 6], gap="large")
    with right, st.container(key="verdict"):
        answer.verdict(explanation)
        _show_scope(explanation.card)
        blocks.chart(charts.gate_weights(explanation, 90 + 30 * len(explanation.concepts)))
        with st.container(horizontal=True):
            st.caption("Weight", help=GLOSSARY["weight"], width="content")
            st.caption("Contribution", help=GLOSSARY["contribution"], width="content")
    with left, st.container(gap="xsmall"):
        blocks.question("Which parts did the model look at?", GLOSSARY["partition"])
        answer.partition(shown, "min(24rem, 50vh)")
        blocks.colour_key(explanation.card.concepts)
        blocks.note(f"{shown.photo.name}. {shown.photo.credit}")
        if view.model.reads_faces:
            faces.choose_face(view, shown)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        _choose_concepts(view)
        st.space("stretch")
        _offer_to_share(shown)


def _show_scope(card: Card) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(plain(sentences.scope(card)), width="content")
        with st.popover("See the list", type="tertiary"):
            wanted = st.text_input("Search the classes", placeholder="Type, then press Enter").casefold().strip()
            found = [label for label in sorted(card.labels) if wanted in label.casefold()]
            st.text("\n".join(found) or "The model knows no such class.")
    if card.recipe.about.notice:
        blocks.note(card.recipe.about.notice)


def _choose_concepts(view: View) -> None:
    def keep(kept: list[str]) -> None:
        view.hidden = frozenset(k for k, name in enumerate(names) if name not in kept)

    names = view.model.card.concepts
    st.pills(
        "Switch concepts off and on",
        names,
        selection_mode="multi",
        format_func=plain,
        help=GLOSSARY["hidden"],
        **bound("concepts", [name for k, name in enumerate(names) if k not in view.hidden], keep),
    )


def _offer_to_share(shown: Shown) -> None:
    st.download_button(
        "Download the report",
        lambda: render_report(shown.explanation, shown.photo.name, shown.photo.credit),
        "partwise-report.html",
        "text/html",
        on_click="ignore",
        icon=":material/download:",
    )
    if st.button("Present this", icon=":material/slideshow:"):
        navigation.go_to("Present")


def _show_what_ifs(shown: Shown) -> None:
    explanation, labels = shown.explanation, shown.explanation.card.labels
    left, right = st.columns(2, gap="large")
    with left:
        blocks.chart(charts.ablation_curves(explanation))
        blocks.question("What is enough, and what would flip it?", GLOSSARY["curves"])
        st.markdown(plain(" ".join(sentences.smallest_sets(explanation))))
    with right:
        rival = st.selectbox(
            "Why not…",
            explanation.ranking[1:],
            format_func=labels.__getitem__,
            key=f"rival-{hash((shown.name, explanation.index))}",
            help=GLOSSARY["rival"],
        )
        contest, model = explanation.against(rival), explanation.model
        blocks.chart(charts.contest(explanation, contest, f"Why not {labels[rival]}?"))
        fork = model.node_names[model.tree.fork_between(explanation.index, rival)]
        blocks.note(f"{sentences.sides(explanation, contest)} The two part at the fork “{fork}”.")


def _show_path(view: View, explanation: Explanation) -> None:
    path = view.model.tree.path(explanation.index)
    node = path[-2] if view.node is None else view.node
    left, right = st.columns(2, gap="large")
    with left:
        nodes.clickable(view, photo_path(explanation, view.opened or (), node), always_open=path)
        blocks.note("The tree regroups the verdict; it never changes it. Click a node.", GLOSSARY["path"])
    with right, st.container(border=True, key="node-panel"):
        nodes.choose(view, node, always_open=path)
        nodes.describe(view, node)
        nodes.show_fork(explanation, node)
