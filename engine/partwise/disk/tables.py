"""Tables as the files that people take away."""

import csv
import io
from collections.abc import Iterable

from partwise.disk.cells import defuse


def csv_file(lines: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([defuse(cell) if isinstance(cell, str) else cell for cell in cells] for cells in lines)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")  # Excel needs the mark to read accents
