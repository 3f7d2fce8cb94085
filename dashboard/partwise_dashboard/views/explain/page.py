"""One photo, why the model decided as it did, and what would change its mind."""

import streamlit as st

from partwise import Explanation
from partwise.charts import explanation as charts
from partwise.checkpoint.card import Card
from partwise.explain import sentences
from partwise.explain.glossary import GLOSSARY
from partwise_dashboard import navigation
from partwise_dashboard.server import access
from partwise_dashboard.session.state import View, bound
from partwise_dashboard.views import answer, data_notice, likeness, pickers
from partwise_dashboard.views.explain import batch, picture, spot, tools
from partwise_dashboard.views.hierarchy import path
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.views.present import reports
from partwise_dashboard.widgets import blocks, plain

TAGLINE = "Partwise names what is in a photo by looking at its parts, and shows you what each part said."


def render() -> None:
    blocks.tagline(TAGLINE)
    view = pickers.choose_model_and_photo()
    uploads, shown = st.container(key="batch"), pickers.shown(view)
    with uploads:
        batch.show_uploads(view)
    if (photo := pickers.open_photo(view)) is None:
        return _invite(view)
    if shown is None:
        return picture.offer_box(view, photo)
    with st.container(key="answer"):  # a grid: on a phone, the picture comes between the other two
        with st.container(key="verdict"):
            _show_verdict(view, shown)
        with st.container(key="picture", gap="xsmall"):
            picture.show(view, shown)
        with st.container(key="reasons"):
            _show_reasons(view, shown)
    is_isolated = tools.reads_patches(view) and not view.model.card.wrapped
    blocks.question("What did each part look like, and say?", GLOSSARY["expert"] if is_isolated else None)
    answer.votes(shown)
    if not shown.explanation.decided:
        return
    st.divider()
    left, right = st.columns([4, 7], gap="large")
    with left:
        find_spot = spot.reserve(view, shown)
    if report := view.report:
        with right:
            likeness.show(view, shown, report)
            if access.is_owner():
                data_notice.have_data(view)
        st.divider()
    with st.container() if report else right:  # a wrapped classifier has no experts to say what looks alike
        _what_if(view, shown.explanation)
    st.divider()
    path.show(view, shown.explanation)
    find_spot()


def _invite(view: View) -> None:
    st.title(plain(view.model.card.title), anchor=False)
    st.markdown("Upload a photo to see it explained. With `--data DIR`, test photos are offered as samples.")
    answer.cautions(view.key)
    _list_classes(view.model.card)
    blocks.note(view.model.card.recipe.about.notice)
    data_notice.show_sheet(view)


def _show_verdict(view: View, shown: Explained) -> None:
    answer.verdict(shown)
    if shown.explanation.decided and (truth := pickers.true_label(view)) not in (None, shown.explanation.index):
        _show_mistake(view, shown, truth)
    answer.cautions(view.key)


def _show_mistake(view: View, shown: Explained, truth: int) -> None:
    """A distilled model's test photos carry its teacher's answers."""
    label, is_distilled = view.model.card.labels[truth], view.report and view.report.distillation
    source = "Its teacher answered" if is_distilled else "Wrong: this test photo is labelled"
    st.error(plain(f"{source} {label}."))
    if shown.rival != truth:
        st.button(plain(f"Why not {label}?"), on_click=setattr, args=[view, "rival", truth])


def _show_reasons(view: View, shown: Explained) -> None:
    answer.margins(shown)
    if shown.explanation.decided:
        _why_not(view, shown)
        likeness.typical(view, shown.explanation.index)
    blocks.note(view.model.card.recipe.about.notice)
    with st.container(horizontal=True, vertical_alignment="center"):
        reports.offer(view, shown)
        if st.button("Present this", icon=":material/slideshow:"):
            view.step = 0
            navigation.go_to("Present")
        _list_classes(view.model.card)


def _list_classes(card: Card) -> None:
    with st.popover("What does it know?", type="tertiary"):
        blocks.note(answer.CLASS)
        wanted = st.text_input("Search the classes", placeholder="Type, then press Enter").casefold().strip()
        found = [label for label in sorted(card.labels) if wanted in label.casefold()]
        st.text("\n".join(found) or "The model knows no such class.")


def _why_not(view: View, shown: Explained) -> None:
    """The sentence, the bars, the cards and the spot all follow this choice."""
    labels, others = view.model.card.labels, shown.explanation.ranking[1:]
    picker = bound("rival", shown.rival, lambda label: setattr(view, "rival", label))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Why not…**", width="content", help=GLOSSARY["pull"])
        st.selectbox("Why not…", others, format_func=labels.__getitem__, label_visibility="collapsed", **picker)


def _what_if(view: View, explanation: Explanation) -> None:
    if report := view.report:
        weights, curves, sets = st.columns([4, 5, 3], gap="medium")
        with weights:
            blocks.chart(charts.gate_weights(explanation, [concept.mean_weight for concept in report.concepts]))
    else:
        curves = sets = st.container()
    if explanation.unfamiliar:
        with curves:
            blocks.note("The curves are left out: the model's probabilities mean little for an unfamiliar photo.")
        return
    with curves:
        blocks.chart(charts.ablation_curves(explanation, view.order))
    with sets:
        blocks.question("What is enough, and what would flip it?", GLOSSARY["curves"])
        st.markdown(plain(" ".join(sentences.smallest_sets(explanation))))
        if report:
            picker = view.bind("order")
            picker.update(required=True, help=f"{GLOSSARY['weight']} {GLOSSARY['share']}")
            st.segmented_control("Order of the curves", ("weight", "share"), format_func="By {}".format, **picker)
