"""Reads an exported answers.csv, of either kind of study, also after a spreadsheet has saved it again."""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from partwise.disk.tables import TOP_ROWS, TableError, fold, read_rows, restore
from partwise.errors import PartwiseError
from partwise.study.arms import ARMS
from partwise.study.design import UNEXPLAINED
from partwise.study.responses import JUDGEMENTS, Answers, Row, answers_in, by_person_and_image

EXPORT_VERSION = 1
RANKED = ("participant", "image", "concept", "rank", "model_weight", "rating")
JUDGED = ("participant", "image", "verdict_right", "explained", "judgement")
OPTIONAL = ("version", "condition", "excluded", "model_share", "model_margin", "arm")

# Spreadsheets write TRUE and FALSE in their own language, so the export says yes and no.
YES = {"no": False, "false": False, "0": False, "yes": True, "true": True, "1": True}
EXCLUDED = {"": False, **YES}
CONDITIONS = {"": "real", "real": "real", "shuffled": "shuffled"}
FIGURES = {"model_share": (-1, 1, "a number from -1 to 1"), "model_margin": (-math.inf, math.inf, "a number")}

Meaning = TypeVar("Meaning")


class RowError(Exception):
    def __init__(self, row: int, cause: str) -> None:
        super().__init__(f"row {row}: {cause}")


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

    def choice(self, column: str, meanings: Mapping[str, Meaning]) -> Meaning:
        text = self.texts.get(column, "")
        if fold(text) not in meanings:
            raise RowError(self.row, f"{column} is {text!r}, not one of {', '.join(filter(None, meanings))}")
        return meanings[fold(text)]

    def number(self, column: str, low: float, high: float, meaning: str, whole: bool = False) -> float:
        value = _number(self.texts[column])
        if not (math.isfinite(value) and low <= value <= high) or (whole and not value.is_integer()):
            raise RowError(self.row, f"{column} is {self.texts[column]!r}, not {meaning}")
        return value


def read_responses(path: Path) -> Answers:
    try:
        rows = list(_cells(path))
        if not rows:
            raise PartwiseError(f"{path.name} has no answers below its header.")
        return answers_in(_judgement_rows(rows) if {*JUDGED} <= {*rows[0].texts} else _ranking_rows(rows))
    except RowError as error:
        raise PartwiseError(f"{path.name}, {error}.") from None
    except TableError as error:
        raise PartwiseError(f"{path}: {error}") from None


def _cells(path: Path) -> Iterator[Cells]:
    """Of the rows below the header."""
    records = read_rows(path, errors="backslashreplace")  # what is not UTF-8 is in names, which stay distinct
    top = list(itertools.islice(records, TOP_ROWS))
    header_row, names, needed = _find_header(top)
    spellings: dict[tuple[str, str], str] = {}
    for number, texts in itertools.chain(top, records):
        if number <= header_row:
            continue
        if len(texts) < needed or any(texts[len(names) :]):
            raise RowError(number, f"it has {len(texts)} cells, and the header has {len(names)}")
        cells = Cells(number, dict(zip(names, texts, strict=False)), spellings)
        if cells.texts.get("version") and cells.number("version", 1, math.inf, "a version number") > EXPORT_VERSION:
            raise RowError(number, "it was exported by a newer Partwise. Upgrade to read it")
        yield cells


def _find_header(top: Sequence[tuple[int, list[str]]]) -> tuple[int, list[str], int]:
    """The row that names most of either kind's columns: its number, its names, and how many cells a row needs."""
    rows = [(number, [re.sub(r"[\s_-]+", "_", fold(cell).strip()) for cell in cells]) for number, cells in top]
    candidates = [(required, number, names) for required in (RANKED, JUDGED) for number, names in rows]
    required, number, names = max(candidates, key=lambda c: len({*c[0]} & {*c[2]}), default=(RANKED, 1, []))
    if missing := [name for name in required if name not in names]:
        hint = ". Give the export's answers.csv, saved as CSV in UTF-8" if len(missing) == len(required) else ""
        raise RowError(number, f"the header lacks {', '.join(missing)}{hint}")
    if repeated := [name for name in required + OPTIONAL if names.count(name) > 1]:
        raise RowError(number, f"the header has {repeated[0]} twice")
    return number, names, 1 + max(index for index, name in enumerate(names) if name in required + OPTIONAL)


def _common(cells: Cells) -> Row:
    names = {column: cells.name(column) for column in ("participant", "image")}
    return {"row": cells.row, **names, "excluded": cells.choice("excluded", EXCLUDED)}


def _judgement_rows(sheet: Sequence[Cells]) -> list[Row]:
    rows = []
    answers: dict[tuple[str, str], Row] = {}
    firsts: dict[tuple[str, str], Row] = {}
    for cells in sheet:
        row = _common(cells)
        row |= {column: cells.choice(column, YES) for column in ("verdict_right", "explained")}
        row["judgement"] = int(cells.number("judgement", min(JUDGEMENTS), max(JUDGEMENTS), "1, 2, 3 or 4", whole=True))
        if "arm" in cells.texts:
            row["arm"] = fold(arm) if fold(arm := cells.name("arm")) in ARMS else arm
            if row["explained"] == (row["arm"] == UNEXPLAINED):
                raise RowError(cells.row, f"explained is {cells.texts['explained']!r}, but arm is {arm!r}")
        if (earlier := answers.setdefault((row["participant"], row["image"]), row)) is not row:
            raise RowError(cells.row, f"{_who(row)} repeats row {earlier['row']}")
        for column, key in (("verdict_right", "image"), ("arm", "participant")):
            if (earlier := firsts.setdefault((key, row[key]), row)).get(column) != row.get(column):
                raise RowError(cells.row, f"{column} differs from row {earlier['row']}, for one {key}")
        rows.append(row)
    return rows


def _ranking_rows(sheet: Sequence[Cells]) -> list[Row]:
    figures = [column for column in FIGURES if any(cells.texts.get(column) for cells in sheet)]
    rows = [
        {
            **_common(cells),
            "concept": cells.name("concept"),
            "rank": int(cells.number("rank", 1, math.inf, "a whole number from 1 up", whole=True)),
            "model_weight": cells.number("model_weight", 0, math.inf, "a number from 0 up"),
            **{column: cells.number(column, *FIGURES[column]) for column in figures},
            "rating": cells.number("rating", 1, 5, "a number from 1 to 5") if cells.texts["rating"] else None,
            "condition": cells.choice("condition", CONDITIONS),
        }
        for cells in sheet
    ]
    concepts = defaultdict(set)
    for row in rows:
        concepts[row["image"]].add(row["concept"])
    for group in by_person_and_image(rows):
        _check_ranking(group, concepts[group[0]["image"]])
    return rows


def _check_ranking(rows: list[Row], concepts: set[str]) -> None:
    """One person's rows for one image must give each of its concepts one of the ranks 1 to K."""
    first, who = rows[0], _who(rows[0])
    seen: dict[tuple[str, object], int] = {}
    for row in rows:
        for column in ("concept", "rank"):
            if (earlier := seen.setdefault((column, row[column]), row["row"])) != row["row"]:
                raise RowError(row["row"], f"{column} {row[column]!r} repeats row {earlier}, for {who}")
        for column in ("rating", "condition", "excluded"):
            if row[column] != first[column]:
                raise RowError(row["row"], f"{column} differs from row {first['row']}, for one person and image")
    if missing := sorted(concepts - {row["concept"] for row in rows}):
        raise RowError(first["row"], f"{who} has no row for {missing[0]!r}, which others ranked")
    last = max(rows, key=lambda row: row["rank"])
    if last["rank"] > len(rows):
        raise RowError(last["row"], f"rank is {last['rank']}, but {who} has {len(rows)} rows")
    if len(rows) < 2:
        raise RowError(last["row"], f"{who} has one part, and a ranking needs two")


def _who(row: Row) -> str:
    return f"participant {row['participant']!r} on image {row['image']!r}"


def _number(text: str) -> float:
    """NaN for what is none. No column reaches a thousand, so a comma can only be a decimal mark."""
    plain = text.replace(",", ".").replace("−", "-").removesuffix("%")
    try:
        return float(plain) / (100 if text.endswith("%") else 1)
    except ValueError:
        return math.nan
