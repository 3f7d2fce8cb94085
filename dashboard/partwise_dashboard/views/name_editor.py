"""Renaming concepts and nodes. The names are saved with the model, so only the owner may change them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import streamlit as st

from partwise.charts.sheet import redraw_key
from partwise.checkpoint.card import Card, read_card
from partwise.checkpoint.names import rename
from partwise_dashboard.server import access
from partwise_dashboard.session.state import View
from partwise_dashboard.views import actions

Field = Literal["concepts", "nodes"]


def rename_concepts(view: View) -> None:
    labels = {k: f"Part {k + 1}" for k in range(len(view.model.card.concepts))}
    _form(view, "Rename the parts", "concepts", labels)


def rename_node(view: View, node: int) -> None:
    if (fork := node - view.model.tree.classes) >= 0:
        _form(view, "Rename this group", "nodes", {fork: "Name"})


def _form(view: View, title: str, field: Field, labels: Mapping[int, str]) -> None:
    """The buttons act in callbacks, which keep the names that were on screen, whatever others have saved since."""
    if not access.is_owner():
        return
    model, noun = view.model, "names" if len(labels) > 1 else "name"
    names = getattr(model.card, field)
    boxes = {index: f"rename-{model.fingerprint}-{field}-{index}-{names[index]}" for index in labels}
    with st.expander(title), st.form(f"rename-{view.key}-{field}-{min(labels)}", border=False):
        for index, label in labels.items():
            st.text_input(label, names[index], key=boxes[index], max_chars=80)
        with st.container(horizontal=True):
            shown = (model.folder, model.card, field, boxes)
            st.form_submit_button(f"Save the {noun}", **actions.on_click(_save, *shown))
            st.form_submit_button(
                f"Restore the original {noun}", type="tertiary", **actions.on_click(_save, *shown, True)
            )
    actions.show_told()


def _save(folder: Path, seen: Card, field: Field, boxes: Mapping[int, str], restore: bool = False) -> None:
    original = dict(enumerate(getattr(read_card(folder), field)))
    names = {"concepts": list(seen.concepts), "nodes": list(seen.nodes)}
    for index, box in boxes.items():
        names[field][index] = original.get(index, "") if restore else st.session_state[box]
    saved = rename(folder, names["concepts"], names["nodes"], seen)
    if field == "concepts":
        redraw_key(folder, saved.concepts)
