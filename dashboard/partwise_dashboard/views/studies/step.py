"""One step of a study on screen.

The browser handles the clicks within a step (step.js), so the server hears of each step once. What
`_content` returns is all that the browser gets: never an image's name or its true class.
"""

import base64
from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from partwise.study.design import Design, Shown
from partwise.study.plan import RATINGS, Role, Step, Task
from partwise.study.responses import JUDGEMENTS
from partwise.study.storage import studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise_dashboard.widgets.components import mount

SCRIPT = Path(__file__).with_suffix(".js")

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
        "Some screens also show its explanation: the parts that it looked at, and what each part alone "
        "suggested. There, {bars}",
        "The first image is for practice.",
    ],
}
BARS = {
    Shown.WEIGHT: "a bar beside each part shows how much weight an explanation gives it.",
    Shown.SHARE: "a bar beside each part shows its share of the evidence. A striped bar, with a minus sign, "
    "is evidence against.",
    Shown.MARGIN: "a bar beside each part shows how far it favours this answer over the computer's second choice. "
    "A striped bar, with a minus sign, favours the second choice.",
}
CHECK_NOTICE = "Now and then, an attention check tells you exactly what to answer."


def show_step(
    study: Study, step: Step, position: int, length: int, owner: str, on_answer: Callable[..., object]
) -> None:
    """owner: tells this person's unsaved answer from another's in the same tab.

    on_answer gets the position, value and seconds that the browser sent, before the page redraws.
    """

    def answered(sent: dict[str, Any]) -> None:
        on_answer(sent.get("position"), sent.get("value"), sent.get("seconds"))

    st.progress(position / length, f"Step {position + 1} of {length}")
    data = {"id": f"{owner}/{position}", "position": position, **_content(study, step)}
    mount(SCRIPT, "study-step", data, answered, isolated=True)


def _content(study: Study, step: Step) -> dict[str, Any]:
    design = study.protocol.design
    if step.role == Role.INSTRUCTIONS:
        paragraphs = [text.format(bars=BARS[design.shown]) for text in INSTRUCTIONS[step.task]]
        notices = [CHECK_NOTICE] if design.attention_checks else []
        return {"task": "read", "heading": HEADINGS[step.task], "paragraphs": paragraphs + notices}
    item, pictures = studies.stimulus(connect(), study, step.item)
    guesses = item.guesses or {}
    content = {
        "task": step.task,
        "heading": _question(design, step),
        "practice": step.role == Role.PRACTICE,
        "label": item.label,
        "photo": _inline(pictures.photo),
        "parts": [
            {"name": name, "picture": _inline(pictures.cutouts[name]), "guess": guesses.get(name)}
            for name in step.concepts
        ],
    }
    if step.weights and design.shown == Shown.MARGIN:
        content["contrast"] = f"Why {item.label} rather than {item.rival}:"
    if step.task == Task.RATE:
        content |= {"weights": step.weights, "ratings": RATINGS}
    elif step.task == Task.JUDGE:
        examples = [_inline(example) for example in pictures.examples]
        content |= {"weights": step.weights, "examples": examples, "choices": list(JUDGEMENTS.items())}
    return content


def _question(design: Design, step: Step) -> str:
    if step.expected is None:
        questions = {
            Task.RANK: design.rank_question,
            Task.RATE: design.rate_question,
            Task.JUDGE: design.judge_question,
        }
        return questions[step.task]
    if isinstance(step.expected, list):
        return f"Attention check: choose the parts in this order: {', '.join(step.expected)}."
    if step.task == Task.JUDGE:
        return f"Attention check: whatever you think, choose “{JUDGEMENTS[step.expected]}”."
    return f"Attention check: give this one a {step.expected}."


def _inline(jpeg: bytes) -> str:
    """Inside the message, a picture has no URL to outlive the step, or to be missing on another server."""
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
