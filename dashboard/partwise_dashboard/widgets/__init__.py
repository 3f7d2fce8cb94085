"""Pieces of a page that know nothing of models or visitors."""

import re

_PUNCTUATION = re.compile(r"([!-/:-@\[-`{-~])")


def plain(text: str) -> str:
    """Markdown that shows `text` as typed. Streamlit finds `:smile:` after unescaping, so a joiner splits it."""
    return re.sub(r":(?=\S)", ":\u2060", _PUNCTUATION.sub(r"\\\1", text))
