"""The Preview tab: the screens that the first participant would get. It writes nothing to the database."""

import secrets
from dataclasses import replace

import streamlit as st

from partwise.study.arms import arm_named
from partwise.study.plan import Role, Task, make_plan
from partwise.study.storage import studies
from partwise.study.storage.database import connect
from partwise.study.storage.studies import Study
from partwise_dashboard.views.studies.screens import show_consent, show_declined, show_step, show_thanks

DECLINED, CONSENT = -2, -1
TASKS = {Task.RANK: "Ranking", Task.RATE: "Rating", Task.JUDGE: "Judging"}


def render(study: Study) -> None:
    design, key = study.protocol.design, f"study-preview-{study.token}"
    plan = make_plan(design, studies.items(connect(), study), arrival=1, load={})
    position, turn = st.session_state.get(key, (CONSENT, ""))

    def go_to(target: int) -> None:
        st.session_state[key] = target, secrets.token_hex(4)  # a step that is shown again starts blank

    def advance(sent: dict[str, object]) -> None:
        if sent.get("position") == position:
            go_to(position + 1)

    tasks = {TASKS[step.task]: index for index, step in enumerate(plan) if step.role == Role.INSTRUCTIONS}
    with st.container(horizontal=True, vertical_alignment="bottom" if design.arms else "center"):
        st.caption("Nothing is recorded here. Jump to:", width="content")
        for name, target in {"Consent": CONSENT, **tasks, "End": len(plan)}.items():
            st.button(name, on_click=go_to, args=(target,))
        if design.arms:
            arm = st.selectbox("Arm", design.arms, format_func=lambda name: arm_named(name).title, width=220)
            plan, turn = [replace(step, arm=arm) for step in plan], f"{turn}/{arm}"
    with st.container(border=True, width=992, key=f"{key}-frame"):
        if position >= len(plan):
            show_thanks(design)
        elif position == DECLINED:
            show_declined(from_prolific=True)
        elif position != CONSENT:
            show_step(study, plan[position], position, len(plan), turn, advance)
        elif show_consent(design, on_decline=lambda: go_to(DECLINED)):
            go_to(0)
            st.rerun()
