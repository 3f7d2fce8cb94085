"""Typed text in a spreadsheet's cells: never a formula, and the same name however it is spelled."""

import re
import unicodedata

# A spreadsheet set to another separator also starts a cell after a semicolon, a tab or a line break.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"(?=['\s]*[=+\-@＝＋－＠])"


def defuse(text: str) -> str:
    return re.sub(_CELL_START + _FORMULA, r"\1'", text)


def restore(text: str) -> str:
    """Undoes `defuse`."""
    return re.sub(_CELL_START + "'" + _FORMULA, r"\1", text)


def fold(text: str) -> str:
    """Equal for names that differ only in letter case, or in how their letters are encoded."""
    return unicodedata.normalize("NFKC", text).casefold()
