"""A study as files that can be published, and one that cannot: the Prolific IDs."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from partwise.disk.cells import defuse
from partwise.disk.files import write_whole
from partwise.errors import PartwiseError
from partwise.study.design import PRACTICE
from partwise.study.reader import EXPORT_VERSION, REQUIRED
from partwise.study.responses import RecordedResponse
from partwise.study.storage.records import Participant, Records, counts
from partwise.study.storage.studies import Study
from partwise.study.storage.visits import PROLIFIC_PARAMETERS

# The version comes first, so that a program that trips over the byte-order mark still finds the rest.
COLUMNS = (
    "version",
    *REQUIRED,
    "condition",
    "excluded",
    "completed",
    "label",
    "shown_position",
    "shown_weight",
    "screen",
    "rank_seconds",
    "rate_seconds",
)
PROLIFIC_COLUMNS = ("version", "participant", *map(str.lower, PROLIFIC_PARAMETERS), "completed", "excluded")
PROLIFIC_FILE = "prolific-ids.csv"

Row = dict[str, Any]


def export(study: Study, records: Records) -> dict[str, bytes]:
    """Contents by file name."""
    answers = [_defused(row) for recorded in records.responses for row in _answer_rows(recorded)]
    files = {
        "answers.csv": _csv(COLUMNS, answers),
        "answers.json": _json({"version": EXPORT_VERSION, "answers": answers}),
        "protocol.json": _json(_protocol(study, records)),
    }
    if ids := [_defused(_prolific_row(person)) for person in records.participants if person.prolific]:
        files[PROLIFIC_FILE] = _csv(PROLIFIC_COLUMNS, ids)
    return files


def write_files(files: dict[str, bytes], folder: Path) -> None:
    try:
        for name, contents in files.items():
            write_whole(folder / name, contents)
    except OSError as error:
        raise PartwiseError(f"Cannot write the export to {folder}: {error.strerror}.") from None


def _answer_rows(recorded: RecordedResponse) -> Iterator[Row]:
    response = recorded.response
    condition = "shuffled" if response.shuffled else "real"
    for rank, (concept, weight) in enumerate(zip(response.concepts, response.weights, strict=True), 1):
        yield {
            "participant": response.participant,
            "image": response.image,
            "concept": concept,
            "rank": rank,
            "model_weight": weight,
            "rating": response.rating,
            "condition": None if response.rating is None else condition,
            "excluded": response.excluded,
            "completed": recorded.completed,
            "label": recorded.label,
            "shown_position": recorded.shown_order.index(concept) + 1,
            "shown_weight": recorded.shown_weights.get(concept),
            "screen": recorded.rank_position + 1,
            "rank_seconds": recorded.rank_seconds,
            "rate_seconds": recorded.rate_seconds,
        }


def _prolific_row(person: Participant) -> Row:
    ids = {name.lower(): value for name, value in person.prolific.items()}
    return {
        "participant": person.pseudonym,
        **ids,
        "completed": person.completed,
        "excluded": person.excluded,
    }


def _protocol(study: Study, records: Records) -> dict[str, Any]:
    """Leaves out the link and the completion code, with which a reader could take part or claim pay."""
    return {
        **study.protocol.model_dump(mode="json", exclude={"design": {"completion"}}),
        "created": datetime.fromtimestamp(study.created_at, UTC).isoformat(timespec="seconds"),
        "status": study.status,
        "counts": counts(records.participants),
        "exclusions": [
            {
                "participant": person.pseudonym,
                "failed_checks": person.failed_checks,
                "excluded": person.excluded,
                "decided_by": "checks" if person.decision is None else "researcher",
            }
            for person in records.participants
            if person.excluded or person.failed_checks
        ],
        "practice_image": records.items[PRACTICE].name,
        "images": [asdict(item) for item in records.items[PRACTICE + 1 :]],
    }


def _defused(row: Row) -> Row:
    return {name: defuse(value) if isinstance(value, str) else value for name, value in row.items()}


def _csv(columns: Sequence[str], rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    for row in rows:
        words = {name: "yes" if value else "no" for name, value in row.items() if isinstance(value, bool)}
        writer.writerow({"version": EXPORT_VERSION, **row, **words})
    return text.getvalue().encode("utf-8-sig")  # Excel reads UTF-8 only after a byte-order mark


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()
