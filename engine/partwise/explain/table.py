"""Many explanations as a table."""

from collections.abc import Sequence

from partwise.checkpoint.card import Card
from partwise.disk.tables import csv_file
from partwise.explain.explanation import Explanation

Row = dict[str, str | float | None]

MEASURES = ("weight", "share", "contribution", "area")


def concept_columns(card: Card, measures: Sequence[str] = MEASURES) -> list[str]:
    return [f"{concept} {measure}" for measure in measures for concept in card.concepts]


def columns(card: Card) -> list[str]:
    verdict, remarks = ["image", "label", "class", "probability"], ["unfamiliar", "warning", "error"]
    contest = ["rival", *concept_columns(card, ["margin"]), "lead", *["remainder"] * card.wrapped]
    return [*verdict, *concept_columns(card), *remarks, *contest]


def record(card: Card, name: str, result: Explanation | str) -> Row:
    """A row of `partwise explain --csv`. `result` is the cause, for a photo that failed."""
    if isinstance(result, str):
        return dict.fromkeys(columns(card)) | {"image": name, "error": result}
    figures = [getattr(concept, measure) for measure in MEASURES for concept in result.concepts]
    verdict: list[str | float | None] = [result.label, result.class_name, result.probability]
    remarks: list[str | float | None] = [result.unfamiliar, " ".join(result.warnings) or None, None]
    contest = result.against(result.ranking[1])
    values = [name, *verdict, *figures, *remarks, result.rival, *contest.margins, contest.total]
    values += [contest.remainder] * card.wrapped
    return dict(zip(columns(card), values, strict=True))


def row(card: Card, name: str, result: Explanation | str, edits: Sequence[str] = ()) -> Row:
    """The dashboard's row, which says what its page says. `edits` are sentences on what was changed by hand."""
    whole = record(card, name, result)
    said: Row = {"photo": name, "verdict": None, "probability": None, "warning": whole["warning"] or whole["error"]}
    said |= {"changed by hand": " ".join(edits) or None, "why": None}
    if not isinstance(result, str) and result.decided:
        story = result.story
        said |= {"verdict": result.label, "probability": result.probability, "why": story.summary}
        if result.unfamiliar:
            said |= {"verdict": f"{story.title}: {story.brief}", "probability": None}
    figures = concept_columns(card, ("weight", "share", "margin"))
    if card.wrapped:
        figures = [*concept_columns(card, ["margin"]), "remainder"]
    return said | {column: whole[column] for column in figures}


def to_csv(rows: Sequence[Row]) -> bytes:
    return csv_file([list(rows[0]), *(each.values() for each in rows)])
