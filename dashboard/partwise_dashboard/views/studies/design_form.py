"""The fields of a study's design, for a new study and for one that exists."""

from collections.abc import Collection
from functools import partial
from typing import Any

import streamlit as st

from partwise.study.design import MAX_IMAGES, Design, Kind, Shown
from partwise_dashboard.session.state import bound

SHOWN = {
    Shown.WEIGHT: "The gate's weights",
    Shown.SHARE: "Each part's share of the evidence",
    Shown.MARGIN: "Each part's margin: this class rather than the runner-up",
}
QUESTIONS = {"rank_question": "Ranking question", "rate_question": "Rating question", "judge_question": "Question"}
SHARED_COMPUTER = "Participants share a computer"
SHARED_COMPUTER_HELP = (
    "For a lab. Each person gets a Next participant button, which ends their session for good, and any page of the "
    "study signs you out in that browser. Leave it off online, where it would let anyone take part again."
)


class DesignForm:
    """Keeps what was typed until it is saved. A widget's own state would end as soon as it is out of sight."""

    def __init__(self, name: str, design: Design) -> None:
        self._name, self._design = f"design-{name}", design
        self._typed: dict[str, Any] = st.session_state.setdefault(self._name, {})

    @property
    def changes(self) -> dict[str, Any]:
        """What differs from the design, and has a use in its kind of study."""
        used = {name: value for name, value in self._typed.items() if name not in self._design.unused}
        return {name: value for name, value in used.items() if value != getattr(self._design, name)}

    def forget(self) -> None:
        self._typed.clear()

    def field(self, name: str) -> dict[str, Any]:
        """A widget's arguments."""
        value = self._typed.get(name, getattr(self._design, name))
        return bound(f"{self._name}-{name}", value, partial(self._typed.__setitem__, name))

    def show_procedure(self, bars: Collection[Shown] = tuple(Shown)) -> None:
        judged = self._design.kind == Kind.USEFULNESS
        st.number_input(
            "Images per person",
            1,
            MAX_IMAGES,
            step=2 if judged else 1,
            help="If the study has fewer, everyone sees them all.",
            **self.field("images_per_person"),
        )
        st.radio(
            "What an explanation's bars show",
            list(bars),
            format_func=SHOWN.__getitem__,
            help="The gate's weights often differ little between parts. Margins say which parts decided.",
            **self.field("shown"),
        )
        if not judged:
            st.slider(
                "Share of explanations with shuffled bars",
                0.0,
                0.5,
                step=0.05,
                format="percent",
                help="A blind control: if these are rated as highly as the real ones, the ratings mean little.",
                **self.field("shuffled_share"),
            )
        st.number_input("Attention checks in each task", 0, 5, **self.field("attention_checks"))

    def show_wording(self) -> None:
        st.text_input("Title", **self.field("title"))
        for name, label in QUESTIONS.items():
            if name not in self._design.unused:
                st.text_input(label, **self.field(name))
        st.text_area("Consent text", height=220, help="Add who you are, and how to reach you.", **self.field("consent"))
        self.show_completion()

    def show_completion(self) -> None:
        st.text_input("Completion code or URL", placeholder="Prolific requires one", **self.field("completion"))
