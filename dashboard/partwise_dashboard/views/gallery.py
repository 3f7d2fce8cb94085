"""The Gallery page: test images, by class and by right or wrong."""

import math

import streamlit as st
from PIL import ImageOps

from partwise_dashboard import examples, models, navigation
from partwise_dashboard.state import View, bound
from partwise_dashboard.views import blocks, choosing, crops

PER_PAGE = 18
OUTCOMES = {"all": (True, False), "right": (True,), "wrong": (False,)}


def render() -> None:
    view = choosing.page_top("Gallery")
    if not crops.have_data(view):
        return
    labels, images, guesses = (
        view.model.card.labels,
        examples.test_images(view.key),
        models.report(view.key).predictions,
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by_class, by_outcome = view.bind("label", resets=("page",)), view.bind("outcome", resets=("page",))
        st.selectbox("Class", range(len(labels)), None, labels.__getitem__, placeholder="Every class", **by_class)
        st.segmented_control("Verdict", list(OUTCOMES), format_func=str.title, required=True, **by_outcome)
        label, outcomes = view.label, OUTCOMES[view.outcome]
        keys = [
            key
            for key, sample in images.items()
            if key in guesses and label in (None, sample.label) and (guesses[key] == sample.label) in outcomes
        ]
        pages = max(math.ceil(len(keys) / PER_PAGE), 1)
        turned = bound("page", min(view.page + 1, pages), lambda page: setattr(view, "page", page - 1))
        page = st.number_input("Page", 1, pages, width=140, **turned)
    unknown = len(images.keys() - guesses.keys())
    blocks.note(f"{len(keys):,} test images." + f" {unknown:,} more are not in the model's report." * bool(unknown))
    with st.container(horizontal=True):
        for key in sorted(keys)[(page - 1) * PER_PAGE :][:PER_PAGE]:
            with st.container(width=180, gap="xxsmall"):
                _show_image(view, key, guesses[key])


def _show_image(view: View, key: str, guess: int) -> None:
    sample, labels = examples.test_images(view.key)[key], view.model.card.labels
    thumbnail = blocks.drawn((view.key, key, "thumbnail"), lambda: ImageOps.fit(sample.image(250), (180, 150)))
    outcome = "Right" if guess == sample.label else f"Wrong: said {labels[guess]}"
    blocks.cards([blocks.Card(thumbnail, labels[sample.label], [outcome])])
    if st.button("Explain", key=f"explain-{key}", type="tertiary", icon=":material/search:"):
        view.show(key)
        navigation.go_to("Explain")
