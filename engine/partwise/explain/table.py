"""Many explanations as a table."""

import csv
import io
from collections.abc import Sequence

from partwise.checkpoint.card import Card
from partwise.disk.cells import defuse
from partwise.explain.explanation import Explanation

Row = dict[str, str | float | None]


def row(card: Card, name: str, explanation: Explanation | None) -> Row:
    """`explanation` is None for a photo in which no face was found."""
    columns = [
        "photo",
        "verdict",
        "probability",
        *(f"{concept} weight" for concept in card.concepts),
        "warning",
    ]
    values: list[str | float | None] = [*[None] * (len(columns) - 2), "No face was found."]
    if explanation is not None:
        weights = (concept.weight for concept in explanation.concepts)
        values = [explanation.label, explanation.probability, *weights, " ".join(explanation.warnings)]
    return dict(zip(columns, [name, *values], strict=True))


def to_csv(rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    for cells in [list(rows[0]), *(each.values() for each in rows)]:
        csv.writer(text).writerow(defuse(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue().encode("utf-8-sig", errors="backslashreplace")  # Excel needs the mark to read accents
