"""Many explanations as a table."""

from collections.abc import Sequence

from partwise.checkpoint.card import Card
from partwise.disk.tables import csv_file
from partwise.explain.explanation import Explanation

Row = dict[str, str | float | None]

MEASURES = ("weight", "share", "contribution", "area")
_ON_THE_PAGE = {"image": "photo", "label": "verdict"}


def concept_columns(card: Card, measures: Sequence[str] = MEASURES) -> list[str]:
    return [f"{concept} {measure}" for measure in measures for concept in card.concepts]


def columns(card: Card) -> list[str]:
    verdict, remarks = ["image", "label", "class", "probability"], ["unfamiliar", "warning", "error"]
    return [*verdict, *concept_columns(card), *remarks, "rival", *concept_columns(card, ["margin"])]


def record(card: Card, name: str, result: Explanation | str) -> Row:
    """A row of `partwise explain --csv`. `result` is the cause, for a photo that failed."""
    if isinstance(result, str):
        return dict.fromkeys(columns(card)) | {"image": name, "error": result}
    figures = [getattr(concept, measure) for measure in MEASURES for concept in result.concepts]
    verdict: list[str | float | None] = [result.label, result.class_name, result.probability]
    remarks: list[str | float | None] = [result.unfamiliar, " ".join(result.warnings) or None, None]
    values = [name, *verdict, *figures, *remarks, result.rival, *(concept.margin for concept in result.concepts)]
    return dict(zip(columns(card), values, strict=True))


def row(card: Card, name: str, explanation: Explanation | None) -> Row:
    """The dashboard's shorter row. `explanation` is None for a photo in which no face was found."""
    whole = record(card, name, explanation or "No face was found.")
    whole["warning"] = whole["warning"] or whole["error"] or ""
    shown = ["image", "label", "probability", *concept_columns(card, ("weight", "share")), "warning"]
    return {_ON_THE_PAGE.get(column, column): whole[column] for column in shown}


def to_csv(rows: Sequence[Row]) -> bytes:
    return csv_file([list(rows[0]), *(each.values() for each in rows)])
