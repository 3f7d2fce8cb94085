"""The rows and cells of an export, also after a spreadsheet has saved it again."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from partwise.disk.cells import fold, restore
from partwise.disk.tables import TOP_ROWS, read_rows


class RowError(Exception):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")


class Layout(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]


@dataclass(frozen=True)
class Cells:
    row: int  # as a spreadsheet counts
    texts: dict[str, str]
    spellings: dict[tuple[str, str], str]  # how each name was first written, shared by all rows

    def name(self, column: str) -> str:
        """A change of letter case makes no new person."""
        if not self.texts[column]:
            raise RowError(self.row, f"{column} is empty")
        text = restore(self.texts[column])
        return self.spellings.setdefault((column, fold(text)), text)

    def choice(self, column: str, meanings: Mapping[str, bool]) -> bool:
        text = self.texts.get(column, "")
        if fold(text) not in meanings:
            raise RowError(self.row, f"{column} is {text!r}, not one of {', '.join(filter(None, meanings))}")
        return meanings[fold(text)]

    def number(self, column: str, low: float, high: float, meaning: str, whole: bool = False) -> float:
        value = _number(self.texts[column])
        if not (math.isfinite(value) and low <= value <= high) or (whole and not value.is_integer()):
            raise RowError(self.row, f"{column} is {self.texts[column]!r}, not {meaning}")
        return value


def read_sheet(path: Path, layouts: Sequence[Layout]) -> tuple[Layout, Iterator[Cells]]:
    """The layout that the header fits, and the rows below it."""
    records = read_rows(path, errors="backslashreplace")  # what is not UTF-8 is in names, which stay distinct
    top = list(itertools.islice(records, TOP_ROWS))
    layout, header_row, names = _find_header(top, layouts)
    needed = 1 + max(index for index, name in enumerate(names) if name in layout.required + layout.optional)
    spellings: dict[tuple[str, str], str] = {}

    def rows() -> Iterator[Cells]:
        for number, cells in itertools.chain(top, records):
            if number <= header_row:
                continue
            if len(cells) < needed or any(cells[len(names) :]):
                raise RowError(number, f"it has {len(cells)} cells, and the header has {len(names)}")
            yield Cells(number, dict(zip(names, cells, strict=False)), spellings)

    return layout, rows()


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", fold(cell).strip())


def _find_header(top: Sequence[tuple[int, list[str]]], layouts: Sequence[Layout]) -> tuple[Layout, int, list[str]]:
    """The layout, row number and column names of the row that names most of a layout's columns."""
    candidates = [(layout, number, list(map(_column_name, cells))) for layout in layouts for number, cells in top]
    layout, number, names = max(candidates, key=lambda c: len({*c[0].required} & {*c[2]}), default=(layouts[0], 1, []))
    if missing := [name for name in layout.required if name not in names]:
        lacks_all = len(missing) == len(layout.required)
        hint = ". Give the export's answers.csv, saved as CSV in UTF-8" if lacks_all else ""
        raise RowError(number, f"the header lacks {', '.join(missing)}{hint}")
    if repeated := [name for name in layout.required + layout.optional if names.count(name) > 1]:
        raise RowError(number, f"the header has {repeated[0]} twice")
    return layout, number, names


def _number(text: str) -> float:
    """NaN for what is none. No column reaches a thousand, so a comma can only be a decimal mark."""
    plain = text.replace(",", ".").replace("−", "-").removesuffix("%")
    try:
        return float(plain) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan
