"""A study's screens, for participants and the preview: the consent, each step, and the end.

The browser handles the clicks within a step (step.js), so the server hears of each step once. What
`_content` returns is all that the browser gets: never an image's name or its true class. Pictures are data URLs,
which neither outlive their step nor go missing on another server.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from partwise.images import data_url
from partwise.study.arms import BAR_LEGENDS, arm_named, part_bars
from partwise.study.design import Design, Kind
from partwise.study.plan import RATINGS, Role, Step, Task
from partwise.study.responses import JUDGEMENTS
from partwise.study.storage import studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise_dashboard.widgets import plain
from partwise_dashboard.widgets.components import mount

SCRIPT = Path(__file__).with_name("step.js")

HEADINGS = {
    Task.RANK: "First, rank the parts",
    Task.RATE: "Now, rate explanations",
    Task.JUDGE: "Judge the computer's answers",
}
INSTRUCTIONS = {
    Task.RANK: [
        "Each screen shows an image, what it was recognised as, and the image cut into parts.",
        "Choose the parts one by one, from the most important to the least. Choose a part again to take it "
        "back. Go by your own judgement: there are no right answers.",
        "The first image is for practice.",
    ],
    Task.RATE: ["You will see the same images again. This time {bars}", "Rate each explanation from 1 to 5."],
    Task.JUDGE: [
        "Each screen shows an image, what a computer recognised it as, and any true examples of that. "
        "The computer is sometimes right and sometimes wrong. Say which you think it is.",
        "{explanation}",
        "The first image is for practice.",
    ],
}
IN_EVERY_ARM = "A screen may also show the computer's explanation of its answer."
WITHOUT_ARMS = (
    "Some screens also show its explanation: the parts that it looked at, and what each part alone suggested. There, "
)
CHECK_NOTICE = "Now and then, an attention check tells you exactly what to answer."
RETURN_SUBMISSION = "Please return your submission on Prolific, so that it does not count against you."


def show_step(
    study: Study, step: Step, position: int, length: int, person: str, on_answer: Callable[[dict[str, Any]], None]
) -> None:
    """person: tells this one's unsaved answer from another's in the same tab.

    on_answer gets the `position`, `value` and `seconds` that the browser sent, before the page redraws.
    """
    st.progress(position / length, f"Step {position + 1} of {length}")
    data = {"id": f"{person}/{position}", "position": position, **_content(study, step)}
    mount(SCRIPT, "study-step", data, on_answer, isolated=True)


def _content(study: Study, step: Step) -> dict[str, Any]:
    design = study.protocol.design
    if step.role == Role.INSTRUCTIONS:
        bars = BAR_LEGENDS[design.shown]
        explanation = IN_EVERY_ARM if design.arms else WITHOUT_ARMS + bars
        paragraphs = [text.format(bars=bars, explanation=explanation) for text in INSTRUCTIONS[step.task]]
        notices = [CHECK_NOTICE] if design.attention_checks else []
        return {"task": "read", "heading": HEADINGS[step.task], "paragraphs": paragraphs + notices}
    item, pictures = studies.stimulus(connect(), study, step.item)
    content = {
        "task": step.task,
        "heading": _question(design, step),
        "practice": step.role == Role.PRACTICE,
        "label": item.label,
        "photo": data_url(pictures.photo),
    }
    if step.arm is None:
        return content | part_bars(design, item, pictures, step.concepts, step.weights) | {"ratings": RATINGS}
    return content | {
        "examples": [data_url(example) for example in pictures.examples],
        "panel": arm_named(step.arm).panel(design, item, pictures),
        "choices": list(JUDGEMENTS.items()),
    }


def _question(design: Design, step: Step) -> str:
    if step.expected is None:
        return getattr(design, f"{step.task}_question")
    if isinstance(step.expected, list):
        return f"Attention check: choose the parts in this order: {', '.join(step.expected)}."
    if step.task == Task.JUDGE:
        return f"Attention check: whatever you think, choose “{JUDGEMENTS[step.expected]}”."
    return f"Attention check: give this one a {step.expected}."


def show_consent(design: Design, on_decline: Callable[[], None]) -> bool:
    """Whether the visitor has just agreed."""
    st.header(plain(design.title), anchor=False)
    st.text(design.consent, width="stretch")
    st.caption(
        "Nothing has been stored yet. If you agree, a cookie will keep your place, "
        "and you will get a code with which you can withdraw later."
    )
    with st.container(horizontal=True):
        agreed = st.button("I agree, start", type="primary")
        st.button("I do not agree", on_click=on_decline)
    return agreed


def show_declined(from_prolific: bool) -> None:
    show_notice("You are not taking part", f"Nothing has been stored. {RETURN_SUBMISSION if from_prolific else ''}")


def show_thanks(design: Design) -> None:
    st.header("Thank you", anchor=False)
    st.write("You have answered everything.")
    if design.completion.lower().startswith(("https://", "http://")):
        st.link_button("Confirm that you have finished", design.completion, type="primary")
    elif design.completion:
        st.write("Your completion code is:")
        st.code(design.completion, language=None, wrap_lines=True)
    if design.kind == Kind.USEFULNESS:
        st.write(
            "Half of these images were chosen because the computer gets them wrong. They do not show how good it is."
        )


def show_notice(heading: str, text: str) -> None:
    st.header(heading, anchor=False)
    st.write(text)
