"""The fields of a study's design, for a new study and for a draft."""

from typing import Any

import streamlit as st

from partwise.study.design import MAX_IMAGES, Design, Kind, Shown

SHOWN = {Shown.WEIGHT: "The gate's weights", Shown.SHARE: "Each part's share of the evidence"}
SHARED_COMPUTER = "Participants share a computer"
SHARED_COMPUTER_HELP = (
    "For a lab. Each person gets a Next participant button, which ends their session for good, and starting "
    "signs you out in that browser. Leave it off online, where it would let anyone take part again."
)


def choose_procedure(design: Design, has_shares: bool = True) -> dict[str, Any]:
    judged = design.kind == Kind.USEFULNESS
    choices: dict[str, Any] = {
        "images_per_person": st.number_input(
            "Images per person",
            1,
            MAX_IMAGES,
            design.images_per_person,
            step=2 if judged else 1,
            help="If the study has fewer, everyone sees them all.",
        ),
        "shown": st.radio(
            "What an explanation's bars show",
            list(SHOWN),
            list(SHOWN).index(design.shown),
            format_func=SHOWN.__getitem__,
            disabled=not has_shares,
            help="The gate's weights often differ little between parts. Shares say which parts decided.",
        ),
    }
    if not judged:
        choices["shuffled_share"] = st.slider(
            "Share of explanations with shuffled bars",
            0.0,
            0.5,
            design.shuffled_share,
            step=0.05,
            format="percent",
            help="A blind control: if these are rated as highly as the real ones, the ratings mean little.",
        )
    choices["attention_checks"] = st.number_input("Attention checks in each task", 0, 5, design.attention_checks)
    return choices


def choose_wording(design: Design) -> dict[str, str]:
    questions = {"rank_question": "Ranking question", "rate_question": "Rating question", "judge_question": "Question"}
    return {
        "title": st.text_input("Title", design.title),
        **{
            name: st.text_input(label, getattr(design, name))
            for name, label in questions.items()
            if name not in design.unused
        },
        "consent": st.text_area(
            "Consent text", design.consent, height=220, help="Add who you are, and how to reach you."
        ),
        "completion": st.text_input("Completion code or URL", design.completion, placeholder="Optional"),
    }
