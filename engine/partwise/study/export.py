"""A study as files that can be published, and apart from those, the Prolific IDs."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from typing import Any

import jinja2

from partwise.disk.files import on_os_error, write_whole
from partwise.disk.tables import csv_file, defuse
from partwise.errors import PartwiseError
from partwise.study import charts, summary
from partwise.study.arms import arm_named
from partwise.study.design import DEFAULT_ARMS, PRACTICE, Kind
from partwise.study.reader import EXPORT_VERSION, JUDGED, RANKED
from partwise.study.responses import JUDGEMENTS, Row
from partwise.study.storage.records import Participant, Records, counts
from partwise.study.storage.studies import Study
from partwise.study.storage.tokens import digest
from partwise.study.storage.visits import PROLIFIC_PARAMETERS

# A program that counts columns still finds its own, since new ones go last.
RANKING_COLUMNS = (*RANKED, "condition", "excluded", "completed", "label", "shown_position", "shown_weight")
JUDGEMENT_COLUMNS = (*JUDGED, "excluded", "completed", "label", "truth", "screen", "seconds")
PROLIFIC_COLUMNS = (*map(str.lower, PROLIFIC_PARAMETERS), "completed", "excluded", "failed_checks", "minutes", "note")
ANSWERS_FILE = "answers.csv"
PROTOCOL_FILE = "protocol.json"
PROLIFIC_FILE = "prolific-ids.csv"
STILL_PAID = (
    "People who are excluded from the results are still paid. Prolific allows a rejection only after two "
    "failed checks, or after one in a study of under five minutes."
)
WIDTH = 680  # pixels, which fit on A4 and on Letter


def export(study: Study, records: Records) -> dict[str, bytes]:
    """Contents by file name."""
    return {name: build(study, records) for name, build in FILES.items()}


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """Replaces an earlier export of the same study, with answers that nobody has edited, and nothing else.

    The Prolific IDs that earlier releases put among these files are removed.
    """
    with on_os_error(f"Cannot write the export to {folder}"):
        taken = [name for name in (*FILES, PROLIFIC_FILE) if (folder / name).exists()]
        if taken and not _holds_export(folder, json.loads(files[PROTOCOL_FILE])):
            cause = "is not from an export of this study, or has been edited"
            raise PartwiseError(f"{folder / taken[0]} {cause}. Give another folder.")
        (folder / PROLIFIC_FILE).unlink(missing_ok=True)
        for name in dict.fromkeys([PROTOCOL_FILE, *files]):  # that first, so that half an export can be done again
            write_whole(folder / name, files[name])


def _holds_export(folder: Path, protocol: dict[str, Any]) -> bool:
    """An earlier export may lack the fingerprint, and is then known by when the study was made, and from what."""
    try:
        earlier = json.loads((folder / PROTOCOL_FILE).read_bytes())
        marks = ["fingerprint"] if "fingerprint" in earlier else ["created", "checkpoint_sha256", "images"]
        answers = (folder / ANSWERS_FILE).exists() and hashlib.sha256((folder / ANSWERS_FILE).read_bytes()).hexdigest()
        edited = answers and answers != earlier.get("answers_sha256", answers)
        return not edited and all(earlier[mark] == protocol[mark] for mark in marks)
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return False


def _answers_csv(study: Study, records: Records) -> bytes:
    design, frozen = study.protocol.design, records.items[PRACTICE]
    if design.kind == Kind.USEFULNESS:
        return _csv([*JUDGEMENT_COLUMNS, *(["arm"] if design.arms else [])], records.rows)
    shares = ["model_share", "shown"] if frozen.shares else []
    margins = ["model_margin", "rival"] if frozen.margins else []
    return _csv([*RANKING_COLUMNS, "screen", "rank_seconds", "rate_seconds", *shares, *margins], records.rows)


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
    return _csv(["participant", *PROLIFIC_COLUMNS], rows)


def _protocol(study: Study, records: Records) -> dict[str, Any]:
    """Leaves out the link and the completion code, with which a reader could take part or claim pay."""
    return {
        **study.protocol.model_dump(mode="json", exclude={"design": {"completion", *study.protocol.design.unused}}),
        "fingerprint": digest(study.token)[:16],
        "created": datetime.fromtimestamp(study.created_at, UTC).isoformat(timespec="seconds"),
        "answers_sha256": hashlib.sha256(_answers_csv(study, records)).hexdigest(),
        "status": study.status,
        "counts": counts(records.participants),
        "exclusions": records.exclusions,
        "practice_image": records.items[PRACTICE].name,
        "images": [
            {key: value for key, value in asdict(item).items() if value is not None}
            for item in records.items[PRACTICE + 1 :]
        ],
    }


def _csv(columns: Sequence[str], rows: Sequence[Row]) -> bytes:
    def cell(value: object) -> object:
        return ("yes" if value else "no") if isinstance(value, bool) else value

    lines = ([EXPORT_VERSION, *(cell(row.get(name)) for name in columns)] for row in rows)
    return csv_file([["version", *columns], *lines])  # first, where a byte-order mark can spoil no other column


def _answers_json(study: Study, records: Records) -> bytes:
    """Defused like the CSV, since it too may end up in a spreadsheet."""
    rows = [{key: defuse(cell) if isinstance(cell, str) else cell for key, cell in row.items()} for row in records.rows]
    return _json({"version": EXPORT_VERSION, "answers": rows})


def _json(value: object) -> bytes:
    return (json.dumps(value, indent=1, ensure_ascii=False) + "\n").encode()


FILES: dict[str, Callable[[Study, Records], bytes]] = {
    ANSWERS_FILE: _answers_csv,
    "answers.json": _answers_json,
    PROTOCOL_FILE: lambda study, records: _json(_protocol(study, records)),
    "report.html": lambda study, records: render_report(study, records).encode(),
}


def render_report(study: Study, records: Records) -> str:
    """The method, figures and exclusions as a single HTML file that needs no network."""
    design, people = study.protocol.design, records.participants
    try:
        found, problem = summary.analyse(records.answers), ""
    except PartwiseError as error:
        found, problem = None, str(error)
    minutes = [person.seconds / 60 for person in people if person.completed]
    figures = [
        figure.update_layout(font={"family": "system-ui, sans-serif", "color": "#22232e"}).to_html(
            {"displayModeBar": False}, full_html=False, include_plotlyjs=not number, div_id=f"figure-{number}"
        )
        for number, figure in enumerate(charts.figures(found) if found else [])
    ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("partwise", "study"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return templates.get_template("document.html").render(
        width=WIDTH,
        status=study.status,
        created=datetime.fromtimestamp(study.created_at, UTC).date(),
        protocol=study.protocol,
        design=design,
        images=records.items[PRACTICE + 1 :],
        scale=JUDGEMENTS.values(),
        arms={arm_named(name): counts([p for p in people if p.arm == name]) for name in design.arms or DEFAULT_ARMS},
        counts=counts(people),
        minutes=median(minutes) if minutes else None,
        flagged=records.exclusions,
        sample=summary.sample_size(found) if found else problem,
        lines=summary.as_lines(found) if found else [],
        figures=figures,
    )
