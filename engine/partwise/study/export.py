"""A study as files that can be published, and apart from those, the Prolific IDs."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from partwise.disk.cells import defuse
from partwise.disk.files import write_whole
from partwise.disk.tables import csv_file
from partwise.errors import PartwiseError
from partwise.study.design import PRACTICE, Kind, Shown
from partwise.study.document import render_report
from partwise.study.reader import EXPORT_VERSION, JUDGED, RANKED
from partwise.study.responses import RecordedJudgement, RecordedResponse
from partwise.study.storage.records import Participant, Records, counts
from partwise.study.storage.studies import Study
from partwise.study.storage.tokens import digest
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
MARGIN_COLUMNS = ("model_margin", "rival")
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
PROTOCOL_FILE = "protocol.json"
PROLIFIC_FILE = "prolific-ids.csv"
STILL_PAID = (
    "People who are excluded from the results are still paid. Prolific allows a rejection only after two "
    "failed checks, or after one in a study of under five minutes."
)

Row = dict[str, Any]


def export(study: Study, records: Records) -> dict[str, bytes]:
    """Contents by file name."""
    return {name: build(study, records) for name, build in FILES.items()}


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """Replaces an earlier export of the same study, and nothing else.

    The Prolific IDs that earlier releases put among these files are removed.
    """
    try:
        taken = [name for name in (*FILES, PROLIFIC_FILE) if (folder / name).exists()]
        if taken and not _holds_export(folder, json.loads(files[PROTOCOL_FILE])):
            raise PartwiseError(f"{folder / taken[0]} is not from an export of this study. Give another folder.")
        (folder / PROLIFIC_FILE).unlink(missing_ok=True)
        for name in dict.fromkeys([PROTOCOL_FILE, *files]):  # that first, so that half an export can be done again
            write_whole(folder / name, files[name])
    except OSError as error:
        raise PartwiseError(f"Cannot write the export to {folder}: {error.strerror}.") from None


def _holds_export(folder: Path, protocol: dict[str, Any]) -> bool:
    """An earlier export may lack the fingerprint, and is then known by when the study was made, and from what."""
    try:
        earlier = json.loads((folder / PROTOCOL_FILE).read_bytes())
        marks = ["fingerprint"] if "fingerprint" in earlier else ["created", "checkpoint_sha256", "images"]
        return all(earlier[mark] == protocol[mark] for mark in marks)
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return False


def _answers(study: Study, records: Records) -> tuple[Sequence[str], list[Row]]:
    design = study.protocol.design
    if design.kind == Kind.USEFULNESS:
        return JUDGEMENT_COLUMNS, [_judgement_row(recorded) for recorded in records.judgements]
    frozen = records.items[PRACTICE]
    columns = RANKING_COLUMNS + (SHARE_COLUMNS if frozen.shares else ()) + (MARGIN_COLUMNS if frozen.margins else ())
    return columns, [row for recorded in records.responses for row in _ranking_rows(recorded, design.shown)]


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
            **({"model_margin": response.margins[index], "rival": recorded.rival} if response.margins else {}),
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


def prolific_file(people: Sequence[Participant]) -> bytes:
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
        for person in people
        if person.prolific
    ]
    return _csv(PROLIFIC_COLUMNS, rows)


def _protocol(study: Study, records: Records) -> dict[str, Any]:
    """Leaves out the link and the completion code, with which a reader could take part or claim pay."""
    return {
        **study.protocol.model_dump(mode="json", exclude={"design": {"completion", *study.protocol.design.unused}}),
        "fingerprint": digest(study.token)[:16],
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


def _csv(columns: Sequence[str], rows: Sequence[Row]) -> bytes:
    def cell(value: object) -> object:
        return ("yes" if value else "no") if isinstance(value, bool) else value

    versioned = ({"version": EXPORT_VERSION, **row} for row in rows)
    return csv_file([columns, *([cell(row.get(name)) for name in columns] for row in versioned)])


def _answers_json(study: Study, records: Records) -> bytes:
    """Defused like the CSV, since it too may end up in a spreadsheet."""
    rows = [
        {name: defuse(value) if isinstance(value, str) else value for name, value in row.items()}
        for row in _answers(study, records)[1]
    ]
    return _json({"version": EXPORT_VERSION, "answers": rows})


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


FILES: dict[str, Callable[[Study, Records], bytes]] = {
    "answers.csv": lambda study, records: _csv(*_answers(study, records)),
    "answers.json": _answers_json,
    PROTOCOL_FILE: lambda study, records: _json(_protocol(study, records)),
    "report.html": lambda study, records: render_report(study, records).encode(),
}
