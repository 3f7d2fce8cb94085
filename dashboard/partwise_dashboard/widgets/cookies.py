"""What a browser remembers across reloads. Streamlit reads cookies when a page connects, and cannot set them."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from partwise_dashboard.widgets.components import mount

SCRIPT = Path(__file__).with_suffix(".js")


def read(name: str) -> str:
    return str(st.context.cookies.get(name, ""))


def keep(name: str, value: str, days: int | None = None) -> None:
    """Without days, until the browser closes."""
    mount(SCRIPT, f"unseen-keep-{name}", {"job": "keep", "name": name, "value": value, "days": days}, lambda _: None)


def reload_on_change(name: str) -> None:
    """For a page that is out of date once another tab has set the cookie."""
    mount(SCRIPT, f"unseen-reload-{name}", {"job": "reload", "name": name, "known": read(name)}, lambda _: None)


def on_change(name: str, changed: Callable[[str], None]) -> None:
    """Hands on a value that another tab has set, as soon as someone turns to this one."""
    data = {"job": "report", "name": name, "known": read(name)}
    mount(SCRIPT, f"unseen-report-{name}", data, lambda event: changed(str(event.get("value"))))
