"""Reads an exported answers.csv, of either kind of study."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from partwise.disk.tables import TableError
from partwise.errors import PartwiseError
from partwise.study import report, usefulness
from partwise.study.responses import JUDGEMENTS, Judgement, Response
from partwise.study.sheet import Cells, Layout, RowError, read_sheet

EXPORT_VERSION = 1
RANKED = Layout(
    ("participant", "image", "concept", "rank", "model_weight", "rating"),
    optional=("version", "condition", "excluded", "model_share", "model_margin"),
)
JUDGED = Layout(("participant", "image", "verdict_right", "explained", "judgement"), optional=("version", "excluded"))

# Spreadsheets write TRUE and FALSE in their own language, so the export says yes and no.
YES = {"no": False, "false": False, "0": False, "yes": True, "true": True, "1": True}
EXCLUDED = {"": False, **YES}
SHUFFLED = {"": False, "real": False, "shuffled": True}


@dataclass(frozen=True)
class Row:
    number: int  # as a spreadsheet counts
    participant: str
    image: str
    concept: str
    rank: int
    model_weight: float
    model_share: float | None
    model_margin: float | None
    rating: float | None
    condition: bool
    excluded: bool


def analyse_file(path: Path, top: int | None = None) -> report.Report | usefulness.Usefulness:
    answers = read_responses(path)
    if rankings := [each for each in answers if isinstance(each, Response)]:
        return report.analyse(rankings, top)
    if top is not None:
        raise PartwiseError(f"{path.name} is from a study of usefulness, which has no top-k recall.")
    return usefulness.analyse([each for each in answers if isinstance(each, Judgement)])


def read_responses(path: Path) -> list[Response] | list[Judgement]:
    try:
        layout, cells = read_sheet(path, [RANKED, JUDGED])
        rows = [_of_this_version(row) for row in cells]
        if not rows:
            raise PartwiseError(f"{path.name} has no answers below its header.")
        return _judgements(rows) if layout == JUDGED else _responses(_ranking_rows(rows))
    except RowError as error:
        raise PartwiseError(f"{path.name}, {error}.") from None
    except TableError as error:
        raise PartwiseError(f"{path}: {error}") from None


def _of_this_version(cells: Cells) -> Cells:
    if cells.texts.get("version") and cells.number("version", 1, math.inf, "a version number") > EXPORT_VERSION:
        raise RowError(cells.row, "it was exported by a newer Partwise. Upgrade to read it")
    return cells


def _judgements(rows: Sequence[Cells]) -> list[Judgement]:
    judgements = []
    answered: dict[tuple[str, str], int] = {}
    verdicts: dict[str, tuple[bool, int]] = {}
    for cells in rows:
        each = Judgement(
            cells.name("participant"),
            cells.name("image"),
            cells.choice("verdict_right", YES),
            cells.choice("explained", YES),
            int(cells.number("judgement", min(JUDGEMENTS), max(JUDGEMENTS), "1, 2, 3 or 4", whole=True)),
            cells.choice("excluded", EXCLUDED),
        )
        if (earlier := answered.setdefault((each.participant, each.image), cells.row)) != cells.row:
            raise RowError(cells.row, f"participant {each.participant!r} on image {each.image!r} repeats row {earlier}")
        right, earlier = verdicts.setdefault(each.image, (each.right, cells.row))
        if right != each.right:
            raise RowError(cells.row, f"verdict_right differs from row {earlier}, for one image")
        judgements.append(each)
    return judgements


def _ranking_rows(rows: Sequence[Cells]) -> list[Row]:
    has_shares, has_margins = (any(cells.texts.get(name) for cells in rows) for name in ("model_share", "model_margin"))
    return [
        Row(
            cells.row,
            cells.name("participant"),
            cells.name("image"),
            cells.name("concept"),
            int(cells.number("rank", 1, math.inf, "a whole number from 1 up", whole=True)),
            cells.number("model_weight", 0, math.inf, "a number from 0 up"),
            cells.number("model_share", -1, 1, "a number from -1 to 1") if has_shares else None,
            cells.number("model_margin", -math.inf, math.inf, "a number") if has_margins else None,
            cells.number("rating", 1, 5, "a number from 1 to 5") if cells.texts["rating"] else None,
            cells.choice("condition", SHUFFLED),
            cells.choice("excluded", EXCLUDED),
        )
        for cells in rows
    ]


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
        tuple(row.model_share for row in ranked if row.model_share is not None),
        tuple(row.model_margin for row in ranked if row.model_margin is not None),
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
