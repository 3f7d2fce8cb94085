"""The fields of a study's design, for a new study and for one that exists."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial
from typing import Any

import streamlit as st

from partwise.study.arms import ARMS, arm_named
from partwise.study.design import MAX_IMAGES, BarKind, Design, Kind
from partwise_dashboard.session.state import bound

SHOWN = {
    BarKind.WEIGHT: "How much the model listens to each part",
    BarKind.SHARE: "Each part's share of the evidence",
    BarKind.MARGIN: "How much each part favours the answer over the runner-up",
}
QUESTIONS = {"rank_question": "Ranking question", "rate_question": "Rating question", "judge_question": "Question"}
SHARED_COMPUTER = "Participants share a computer"
SHARED_COMPUTER_HELP = (
    "For a lab. Each person gets a Next participant button, which ends their session for good, and any page of the "
    "study signs you out in that browser. Leave it off online, where it would let anyone take part again."
)
# A text area sends its text only when it is left. This has it sent after each pause, as `live` does for one line.
LIVE_TEXT_AREA = """<script>document.body.oninput = ({ target }) => {
  if (!target.matches('[class*="st-key-design-"] textarea')) return;
  const send = () => target.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true }));
  clearTimeout(target.pause);
  target.pause = setTimeout(send, 250);
};</script>"""

_unsaved: defaultdict[str, dict[str, Any]] = defaultdict(dict)  # by form


class DesignForm:
    """The server keeps what was typed until it is saved. A widget's state, or a session's, would end with a reload."""

    def __init__(self, name: str, design: Design) -> None:
        self._name, self._design, self._saved = f"design-{name}", design, design.model_dump(mode="json")
        self._typed = _unsaved[name]

    @property
    def changes(self) -> dict[str, Any]:
        """What differs from the design, and has a use in its kind of study."""
        used = {name: value for name, value in self._typed.items() if name not in self._design.unused}
        return {name: value for name, value in used.items() if value != self._saved[name]}

    def forget(self, *only: str) -> None:
        for name in only or list(self._typed):
            self._typed.pop(name, None)

    def field(self, name: str) -> dict[str, Any]:
        """A widget's arguments."""
        value = self._typed.get(name, self._saved[name])
        return bound(f"{self._name}-{name}", value, partial(self._typed.__setitem__, name))

    def show_procedure(self, bars: Collection[BarKind] = tuple(BarKind), arms: Collection[str] = tuple(ARMS)) -> None:
        judged = self._design.kind == Kind.USEFULNESS
        if self._design.arms:
            hint = "People are assigned evenly and at random, each to one. Your own pictures are added to the draft."
            st.multiselect(
                "Arms", arms, format_func=lambda name: arm_named(name).title, help=hint, **self.field("arms")
            )
        st.number_input("Photos per person", 1, MAX_IMAGES, step=2 if judged else 1, **self.field("images_per_person"))
        st.radio(
            "What an explanation's bars show",
            list(bars),
            format_func=SHOWN.__getitem__,
            help="The model often listens to all parts about alike. The last choice says which of them decided.",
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
        st.text_input("Title", live=True, **self.field("title"))
        for name, label in QUESTIONS.items():
            if name not in self._design.unused:
                st.text_input(label, live=True, **self.field(name))
        st.text_area("Consent text", height=220, help="Add who you are, and how to reach you.", **self.field("consent"))
        self.show_completion()
        st.html(LIVE_TEXT_AREA, unsafe_allow_javascript=True)

    def show_completion(self) -> None:
        st.text_input(
            "Completion code or URL", placeholder="Prolific requires one", live=True, **self.field("completion")
        )
