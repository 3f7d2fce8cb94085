"""Reads an exported answers.csv, also after a spreadsheet has saved it again."""

import csv
import io
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from partwise.disk.cells import fold, restore
from partwise.errors import PartwiseError
from partwise.study.responses import Response

EXPORT_VERSION = 1
REQUIRED = ("participant", "image", "concept", "rank", "model_weight", "rating")
OPTIONAL = ("version", "condition", "excluded")
SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # lines

# Spreadsheets write TRUE and FALSE in their own language, so the export says yes and no.
EXCLUDED = {"": False, "no": False, "false": False, "0": False, "yes": True, "true": True, "1": True}
SHUFFLED = {"": False, "real": False, "shuffled": True}


class RowError(Exception):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet counts
    participant: str
    image: str
    concept: str
    rank: int
    model_weight: float
    rating: float | None
    condition: bool
    excluded: bool


def read_responses(path: Path) -> list[Response]:
    try:
        # Bytes that are not UTF-8 can only be in names. Escaped, the names stay distinct.
        text = path.read_text(encoding="utf-8-sig", errors="backslashreplace")
    except OSError as error:
        raise PartwiseError(f"Cannot read {path}: {error.strerror}.") from None
    try:
        rows = list(_rows(text))
        if not rows:
            raise PartwiseError(f"{path.name} has no answers below its header.")
        return _responses(rows)
    except RowError as error:
        raise PartwiseError(f"{path.name}, {error}.") from None


def _column_name(cell: str) -> str:
    return re.sub(r"[\s_-]+", "_", fold(cell).strip())


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True), 1):
            yield number, cells
    except csv.Error as error:
        raise RowError(number + 1, f"it is not valid CSV ({error})") from None


def _find_header(text: str) -> tuple[str, int, list[str]]:
    """The separator, row number and column names of the row that names most of the required columns."""
    top = "\n".join(text.split("\n", HEADER_WITHIN)[:HEADER_WITHIN])
    candidates = [
        (separator, number, [_column_name(cell) for cell in cells])
        for separator in SEPARATORS
        for number, cells in _records(top, separator)
    ]
    separator, number, names = max(candidates, key=lambda c: len({*REQUIRED} & {*c[2]}), default=(",", 1, []))
    if missing := [name for name in REQUIRED if name not in names]:
        hint = ". Give the export's answers.csv, saved as CSV in UTF-8" if len(missing) == len(REQUIRED) else ""
        raise RowError(number, f"the header lacks {', '.join(missing)}{hint}")
    if repeated := [name for name in REQUIRED + OPTIONAL if names.count(name) > 1]:
        raise RowError(number, f"the header has {repeated[0]} twice")
    return separator, number, names


def _rows(text: str) -> Iterator[Row]:
    separator, header_row, names = _find_header(text)
    needed = 1 + max(index for index, name in enumerate(names) if name in REQUIRED + OPTIONAL)
    spellings: dict[tuple[str, str], str] = {}
    for number, record in _records(text, separator):
        cells = [cell.strip() for cell in record]
        if number <= header_row or not any(cells):
            continue
        if len(cells) < needed or any(cells[len(names) :]):
            raise RowError(number, f"it has {len(cells)} cells, and the header has {len(names)}")
        yield _parse(number, dict(zip(names, cells, strict=False)), spellings)


def _parse(row: int, cells: dict[str, str], spellings: dict[tuple[str, str], str]) -> Row:
    """spellings: how each name was first written, since a change of letter case makes no new person."""

    def name(column: str) -> str:
        if not cells[column]:
            raise RowError(row, f"{column} is empty")
        text = restore(cells[column])
        return spellings.setdefault((column, fold(text)), text)

    def choice(column: str, meanings: dict[str, bool]) -> bool:
        text = cells.get(column, "")
        if fold(text) not in meanings:
            raise RowError(row, f"{column} is {text!r}, not one of {', '.join(filter(None, meanings))}")
        return meanings[fold(text)]

    def number(column: str, low: float, high: float, meaning: str, whole: bool = False) -> float:
        value = _number(cells[column])
        if not (math.isfinite(value) and low <= value <= high) or (whole and not value.is_integer()):
            raise RowError(row, f"{column} is {cells[column]!r}, not {meaning}")
        return value

    if cells.get("version") and number("version", 1, math.inf, "a version number") > EXPORT_VERSION:
        raise RowError(row, "it was exported by a newer Partwise. Upgrade to read it")
    return Row(
        row,
        name("participant"),
        name("image"),
        name("concept"),
        int(number("rank", 1, math.inf, "a whole number from 1 up", whole=True)),
        number("model_weight", 0, math.inf, "a number from 0 up"),
        number("rating", 1, 5, "a number from 1 to 5") if cells["rating"] else None,
        choice("condition", SHUFFLED),
        choice("excluded", EXCLUDED),
    )


def _number(text: str) -> float:
    """NaN for what is none. No column reaches a thousand, so a comma can only be a decimal mark."""
    try:
        return float(text.replace(",", ".").removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan


def _responses(rows: list[Row]) -> list[Response]:
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    concepts: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        groups[row.participant, row.image].append(row)
        concepts[row.image].add(row.concept)
    return [_response(group, concepts[image]) for (_, image), group in groups.items()]


def _response(rows: list[Row], concepts: set[str]) -> Response:
    _check_ranking(rows, concepts)
    first = rows[0]
    for row in rows:
        for column in ("rating", "condition", "excluded"):
            if getattr(row, column) != getattr(first, column):
                raise RowError(row.number, f"{column} differs from row {first.number}, for one person and image")
    ranked = sorted(rows, key=lambda row: row.rank)
    return Response(
        first.participant,
        first.image,
        tuple(row.concept for row in ranked),
        tuple(row.model_weight for row in ranked),
        first.rating,
        first.condition,
        first.excluded,
    )


def _check_ranking(rows: list[Row], concepts: set[str]) -> None:
    """One person's rows for one image must give each of its concepts one of the ranks 1 to K."""
    who = f"participant {rows[0].participant!r} on image {rows[0].image!r}"
    seen: dict[tuple[str, object], int] = {}
    for row in rows:
        for column, value in (("concept", row.concept), ("rank", row.rank)):
            if (earlier := seen.setdefault((column, value), row.number)) != row.number:
                raise RowError(row.number, f"{column} {value!r} repeats row {earlier}, for {who}")
    if missing := sorted(concepts - {row.concept for row in rows}):
        raise RowError(rows[0].number, f"{who} has no row for {missing[0]!r}, which others ranked")
    last = max(rows, key=lambda row: row.rank)
    if last.rank > len(rows):
        raise RowError(last.number, f"rank is {last.rank}, but {who} has {len(rows)} rows")
    if len(rows) < 2:
        raise RowError(last.number, f"{who} has one concept, and a ranking needs two")
