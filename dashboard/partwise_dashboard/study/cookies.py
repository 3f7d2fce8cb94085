"""What a browser remembers across reloads. Streamlit reads cookies when a page connects, and cannot set them."""

import streamlit as st

from partwise_dashboard.study.components import mount

UNSEEN = '<style>[class*="st-key-unseen-"] { display: none; }</style>'


def read(name: str) -> str:
    return str(st.context.cookies.get(name, ""))


def keep(name: str, value: str, days: int | None = None) -> None:
    """Without days, until the browser closes."""
    st.html(UNSEEN)
    mount("cookies", key=f"unseen-{name}", data={"name": name, "value": value, "days": days})


def reload_on_change(name: str) -> None:
    """For a page that is out of date once another tab has set the cookie."""
    st.html(UNSEEN)
    mount("cookies", key=f"unseen-watch-{name}", data={"name": name, "known": read(name)})
