"""CSV files, as people save them and as Partwise writes them, and the text in their cells: never a formula."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from partwise.errors import PartwiseError

TOP_ROWS = 50  # within which the header lies
_SEPARATORS = "\t;,|"  # the first wins a tie
# A spreadsheet set to another separator also starts a cell after a semicolon, a tab or a line break.
_CELL_START = r"(^|[;\t\r\n])"
_FORMULA = r"(?=['\s]*[=+\-@＝＋－＠])"


class TableError(PartwiseError):
    """A table cannot be read. The message names the cause; the caller adds which table."""


def read_rows(path: Path, errors: str = "strict") -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its number as a spreadsheet shows it. `errors` is as for `open`."""
    number = 0
    try:
        with path.open(encoding="utf-8-sig", errors=errors, newline="") as stream:
            top = list(itertools.islice(stream, TOP_ROWS))
            rows = csv.reader(itertools.chain(top, stream), delimiter=_separator(top), skipinitialspace=True)
            for number, row in enumerate(rows, start=1):
                if any(cells := [cell.strip() for cell in row]):
                    yield number, cells
    except UnicodeDecodeError as error:
        raise TableError("The table is not UTF-8 text: save it as CSV in UTF-8.") from error
    except csv.Error as error:
        raise TableError(f"In row {number + 1}, the table is not valid CSV ({error}).") from error
    except OSError as error:
        raise TableError(f"The table cannot be read ({error.strerror}).") from error


def top_rows(path: Path) -> list[list[str]]:
    """The rows that may be the header, in lower case. What is no table has none."""
    try:
        rows = itertools.islice(read_rows(path, errors="replace"), TOP_ROWS)
        return [[fold(cell) for cell in cells] for _, cells in rows]
    except TableError:
        return []


def _separator(top: Sequence[str]) -> str:
    """The one that cuts most lines into equally many cells. Titles, and lists in cells, mislead `csv.Sniffer`."""

    def agreeing_rows(separator: str) -> int:
        widths = Counter(len(row) for row in csv.reader(top, delimiter=separator) if len(row) > 1)
        return max(widths.values(), default=0)

    return max(_SEPARATORS, key=agreeing_rows)


def written_by(path: Path) -> str | None:
    """The Partwise command whose columns the table has, also after a spreadsheet has saved it again."""
    for header in top_rows(path):
        if "probability" in header and any(column.endswith(" share") for column in header):
            return "evaluate" if "true label" in header else "explain"
        if {"version", "participant", "image", "screen"} <= set(header):
            return "study export"
    return None


def csv_file(lines: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([defuse(cell) if isinstance(cell, str) else cell for cell in cells] for cells in lines)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")  # Excel needs the mark to read accents


def defuse(text: str) -> str:
    return re.sub(_CELL_START + _FORMULA, r"\1'", text)


def restore(text: str) -> str:
    """Undoes `defuse`."""
    return re.sub(_CELL_START + "'" + _FORMULA, r"\1", text)


def fold(text: str) -> str:
    """Equal for names that differ only in letter case, or in how their letters are encoded."""
    return unicodedata.normalize("NFKC", text).casefold()
