"""What the owner's pages share: telling of a problem after a rerun, asking before a loss, and taking in files."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from partwise.errors import PartwiseError
from partwise_dashboard import intake
from partwise_dashboard.server import access
from partwise_dashboard.session.state import when_changed
from partwise_dashboard.widgets import plain

TOLD = "told"


def attempt(action: Callable[..., object], *args: object, about: str = "") -> None:
    """Also serves as a widget's callback, which runs before the page has asked for the password."""
    try:
        access.owner_only(action)(*args)
    except PartwiseError as error:
        named = f"{about}: {error}" if about and about not in str(error) else str(error)
        tell(named, st.error)


def on_click(action: Callable[..., object], *args: object) -> dict[str, Any]:
    return {"on_click": attempt, "args": (action, *args)}


def on_change(key: str, value: object, action: Callable[..., object], *args: object) -> dict[str, Any]:
    """A widget's arguments, to show `value` and hand a new one to `action`. Other reruns spare what is being typed."""
    if st.session_state.get(key) != value:
        st.session_state[key] = value
    return {"key": key, "on_change": when_changed(key, partial(attempt, action, *args))}


def tell(sentence: str, box: Callable[[str], object] = st.info) -> None:
    """After the rerun that is to come, where the page calls `show_told`."""
    st.session_state.setdefault(TOLD, {}).setdefault(box, []).append(plain(sentence))


def show_told() -> None:
    for box, sentences in st.session_state.pop(TOLD, {}).items():
        box("\n\n".join(sentences))


def destructive_button(label: str, loss: str, key: str, action: Callable[..., object], *args: object) -> None:
    """Says what would be lost, and acts only on a second button."""
    with st.popover(label, type="tertiary", icon=":material/delete:"):
        st.write(plain(loss))
        st.button("Delete for good", key=key, **on_click(action, *args))


def drop_box(label: str, name: str, take: Callable[[str, bytes], object], several: bool = False) -> None:
    """Hands each file to `take`, and then swaps the box for an empty one."""
    turn = st.session_state.get(f"{name}-turn", 0)
    given = st.file_uploader(label, accept_multiple_files=several, key=f"{name}-{turn}", label_visibility="collapsed")
    if not (files := given if isinstance(given, list) else [given] if given else []):
        return
    with st.spinner("Reading…"):
        for file in files:
            attempt(lambda file=file: take(file.name, intake.contents(file)), about=file.name)
    intake.release(files)
    st.session_state[f"{name}-turn"] = turn + 1
    st.rerun()
