"""The pieces that run in the browser: NAME.js in this folder, with NAME.css if there is one."""

from functools import cache
from pathlib import Path
from typing import Any

import streamlit as st


def mount(name: str, **arguments: Any) -> None:
    st.components.v2.component(f"study_{name}", js=_asset(f"{name}.js"), css=_asset(f"{name}.css"))(**arguments)


@cache
def _asset(name: str) -> str | None:
    path = Path(__file__).with_name(name)
    return path.read_text(encoding="utf-8") if path.exists() else None
