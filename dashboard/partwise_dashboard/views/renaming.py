"""Renaming concepts and nodes. The names are saved with the model, so every visitor sees them."""

from collections.abc import Sequence

import streamlit as st

from partwise.checkpoint.names import rename
from partwise.errors import PartwiseError
from partwise_dashboard.state import View
from partwise_dashboard.study import sign_in
from partwise_dashboard.text import plain


def rename_concepts(view: View) -> None:
    card = view.model.card
    with st.expander("Rename the concepts"), st.form(f"rename-concepts-{view.key}", border=False):
        names = [st.text_input(f"Concept {number}", name) for number, name in enumerate(card.concepts, start=1)]
        if st.form_submit_button("Save the names"):
            _save(view, names, card.nodes)


def rename_node(view: View, node: int) -> None:
    card, fork = view.model.card, node - view.model.tree.classes
    if fork < 0:
        return
    with st.expander("Rename this node"), st.form(f"rename-node-{view.key}-{node}", border=False):
        name = st.text_input("Name", card.nodes[fork])
        if st.form_submit_button("Save the name"):
            _save(view, card.concepts, [*card.nodes[:fork], name, *card.nodes[fork + 1 :]])


def _save(view: View, concepts: Sequence[str], nodes: Sequence[str]) -> None:
    if not sign_in.may_manage():
        st.error("Names are shared by everyone on this server. Sign in on Studies to change them.")
        return
    try:
        view.model.card = rename(view.model.folder, concepts, nodes)
    except PartwiseError as error:
        st.error(plain(str(error)))
    else:
        st.rerun()
