"""What a browser remembers across reloads. Streamlit reads cookies when a page connects, and cannot set them."""

from pathlib import Path

import streamlit as st

from partwise_dashboard.components import mount

SCRIPT = Path(__file__).with_suffix(".js")


def read(name: str) -> str:
    return str(st.context.cookies.get(name, ""))


def keep(name: str, value: str, days: int | None = None) -> None:
    """Without days, until the browser closes."""
    mount(SCRIPT, f"unseen-{name}", {"name": name, "value": value, "days": days}, lambda _: None)


def reload_on_change(name: str) -> None:
    """For a page that is out of date once another tab has set the cookie."""
    mount(SCRIPT, f"unseen-watch-{name}", {"name": name, "known": read(name)}, lambda _: None)
