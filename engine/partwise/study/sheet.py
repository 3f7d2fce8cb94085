"""The rows and cells of an export, also after a spreadsheet has saved it again."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from partwise.disk.cells import fold, restore

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # lines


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


def read_sheet(text: str, layouts: Sequence[Layout]) -> tuple[Layout, Iterator[Cells]]:
    """The layout that the header fits, and the rows below it."""
    layout, separator, header_row, names = _find_header(text, layouts)
    needed = 1 + max(index for index, name in enumerate(names) if name in layout.required + layout.optional)
    spellings: dict[tuple[str, str], str] = {}

    def rows() -> Iterator[Cells]:
        for number, record in _records(text, separator):
            cells = [cell.strip() for cell in record]
            if number <= header_row or not any(cells):
                continue
            if len(cells) < needed or any(cells[len(names) :]):
                raise RowError(number, f"it has {len(cells)} cells, and the header has {len(names)}")
            yield Cells(number, dict(zip(names, cells, strict=False)), spellings)

    return layout, rows()


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", fold(cell).strip())


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1):
            yield number, cells
    except csv.Error as error:
        raise RowError(number + 1, f"it is not valid CSV ({error})") from None


def _find_header(text: str, layouts: Sequence[Layout]) -> tuple[Layout, str, int, list[str]]:
    """The layout, separator, row number and column names of the row that names most of a layout's columns."""
    top = "\n".join(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    candidates = [
        (layout, separator, number, [_column_name(cell) for cell in cells])
        for layout in layouts
        for separator in SEPARATORS
        for number, cells in _records(top, separator)
    ]
    layout, separator, number, names = max(
        candidates, key=lambda c: len({*c[0].required} & {*c[3]}), default=(layouts[0], ",", 1, [])
    )
    if missing := [name for name in layout.required if name not in names]:
        lacks_all = len(missing) == len(layout.required)
        hint = ". Give the export's answers.csv, saved as CSV in UTF-8" if lacks_all else ""
        raise RowError(number, f"the header lacks {', '.join(missing)}{hint}")
    if repeated := [name for name in layout.required + layout.optional if names.count(name) > 1]:
        raise RowError(number, f"the header has {repeated[0]} twice")
    return layout, separator, number, names


def _number(text: str) -> float:
    """NaN for what is none. No column reaches a thousand, so a comma can only be a decimal mark."""
    plain = text.replace(",", ".").replace("−", "-").removesuffix("%")
    try:
        return float(plain) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan
