"""A study as files that can be published, and one that cannot: the Prolific IDs."""

import csv
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from partwise.disk.cells import defuse
from partwise.disk.files import write_whole
from partwise.errors import PartwiseError
from partwise.study.design import PRACTICE, Kind, Shown
from partwise.study.document import render_report
from partwise.study.reader import EXPORT_VERSION, JUDGED, RANKED
from partwise.study.responses import RecordedJudgement, RecordedResponse
from partwise.study.storage.records import Participant, Records, counts
from partwise.study.storage.studies import Study
from partwise.study.storage.visits import PROLIFIC_PARAMETERS

# The version comes first, so that a program that trips over the byte-order mark still finds the rest.
# New columns go last, so that one that counts them does too.
RANKING_COLUMNS = (
    "version",
    *RANKED.required,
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
SHARE_COLUMNS = ("model_share", "shown")
JUDGEMENT_COLUMNS = ("version", *JUDGED.required, "excluded", "completed", "label", "truth", "screen", "seconds")
PROLIFIC_COLUMNS = (
    "version",
    "participant",
    *map(str.lower, PROLIFIC_PARAMETERS),
    "completed",
    "excluded",
    "failed_checks",
    "minutes",
    "note",
)
PROLIFIC_FILE = "prolific-ids.csv"
STILL_PAID = (
    "People who are excluded from the results are still paid. Prolific allows a rejection only after two "
    "failed checks, or after one in a study of under five minutes."
)

Row = dict[str, Any]


def export(study: Study, records: Records) -> dict[str, bytes]:
    """Contents by file name."""
    return {name: FILES[name](study, records) for name in file_names(records.participants)}


def file_names(people: Sequence[Participant]) -> list[str]:
    return [name for name in FILES if name != PROLIFIC_FILE or any(person.prolific for person in people)]


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """Replaces an earlier export, whose Prolific IDs may be those of people who have withdrawn since."""
    try:
        if PROLIFIC_FILE not in files:
            (folder / PROLIFIC_FILE).unlink(missing_ok=True)
        for name, contents in files.items():
            write_whole(folder / name, contents)
    except OSError as error:
        raise PartwiseError(f"Cannot write the export to {folder}: {error.strerror}.") from None


def _answers(study: Study, records: Records) -> tuple[Sequence[str], list[Row]]:
    design = study.protocol.design
    if design.kind == Kind.USEFULNESS:
        return JUDGEMENT_COLUMNS, [_defused(_judgement_row(recorded)) for recorded in records.judgements]
    columns = RANKING_COLUMNS + (SHARE_COLUMNS if records.items[PRACTICE].shares else ())
    return columns, [_defused(row) for recorded in records.responses for row in _ranking_rows(recorded, design.shown)]


def _ranking_rows(recorded: RecordedResponse, shown: Shown) -> Iterator[Row]:
    response = recorded.response
    condition = "shuffled" if response.shuffled else "real"
    for index, (concept, weight) in enumerate(zip(response.concepts, response.weights, strict=True)):
        yield {
            "participant": response.participant,
            "image": response.image,
            "concept": concept,
            "rank": index + 1,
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
            **({"model_share": response.shares[index], "shown": shown} if response.shares else {}),
        }


def _judgement_row(recorded: RecordedJudgement) -> Row:
    judgement = recorded.judgement
    return {
        "participant": judgement.participant,
        "image": judgement.image,
        "verdict_right": judgement.right,
        "explained": judgement.explained,
        "judgement": judgement.answer,
        "excluded": judgement.excluded,
        "completed": recorded.completed,
        "label": recorded.label,
        "truth": recorded.truth,
        "screen": recorded.position + 1,
        "seconds": recorded.seconds,
    }


def _prolific_ids(study: Study, records: Records) -> bytes:
    rows = [
        {
            "participant": person.pseudonym,
            **{name.lower(): value for name, value in person.prolific.items()},
            "completed": person.completed,
            "excluded": person.excluded,
            "failed_checks": person.failed_checks,
            "minutes": round(person.seconds / 60, 1),
            "note": "Excluded from the results only. That is no reason not to pay." if person.excluded else "",
        }
        for person in records.participants
        if person.prolific
    ]
    return _csv(PROLIFIC_COLUMNS, [_defused(row) for row in rows])


def _protocol(study: Study, records: Records) -> dict[str, Any]:
    """Leaves out the link and the completion code, with which a reader could take part or claim pay."""
    return {
        **study.protocol.model_dump(mode="json", exclude={"design": {"completion", *study.protocol.design.unused}}),
        "created": datetime.fromtimestamp(study.created_at, UTC).isoformat(timespec="seconds"),
        "status": study.status,
        "counts": counts(records.participants),
        "exclusions": [
            {
                "participant": person.pseudonym,
                "failed_checks": person.failed_checks,
                "excluded": person.excluded,
                "decided_by": person.decided_by,
            }
            for person in records.participants
            if person.excluded or person.failed_checks
        ],
        "practice_image": records.items[PRACTICE].name,
        "images": [
            {key: value for key, value in asdict(item).items() if value is not None}
            for item in records.items[PRACTICE + 1 :]
        ],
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


FILES: dict[str, Callable[[Study, Records], bytes]] = {
    "answers.csv": lambda study, records: _csv(*_answers(study, records)),
    "answers.json": lambda study, records: _json({"version": EXPORT_VERSION, "answers": _answers(study, records)[1]}),
    "protocol.json": lambda study, records: _json(_protocol(study, records)),
    "report.html": lambda study, records: render_report(study, records).encode(),
    PROLIFIC_FILE: _prolific_ids,
}
