"""The few widgets that Streamlit lacks. Each is a script, with a style sheet of the same name."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import streamlit as st


def mount(
    script: Path,
    key: str,
    data: dict[str, Any],
    on_event: Callable[[dict[str, Any]], None],
    library: str = "",
    isolated: bool = False,
) -> None:
    """`on_event` gets what the script passed to `setTriggerValue("event", …)`, before the page is drawn again.

    `library` is a script that runs first. An `isolated` widget's styles neither reach the page nor take from it.
    """

    def triggered() -> None:
        if isinstance(event := st.session_state.get(key, {}).get("event"), dict):
            on_event(event)

    js, css = library + _text(script), _text(script.with_suffix(".css"))
    component = st.components.v2.component(f"partwise_{script.stem}", js=js, css=css, isolate_styles=isolated)
    component(key=key, data=data, on_event_change=triggered)


def clickable(key: str, html: str, kind: str, name: str, clicked: Callable[[str], None], selected: str = "") -> None:
    """`kind` is its CSS class. `clicked` gets the `data-<name>` of what was clicked."""
    data = {"html": html, "kind": kind, "name": name, "selected": selected}
    mount(Path(__file__).with_name("clickable.js"), key, data, lambda event: clicked(str(event.get("value"))))


def run_once(name: str) -> None:
    """Runs a script of this folder in the visitor's tab. A browser imports a module only once."""
    module = f"data:text/javascript,{quote(_text(Path(__file__).with_name(name)))}"
    hidden = '<style>[data-testid="stElementContainer"]:has(.run-once) { display: none; }</style>'
    st.html(f'<i class="run-once"></i>{hidden}<script>import("{module}")</script>', unsafe_allow_javascript=True)


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")
