"""partwise explain"""

import argparse
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image
from tqdm import tqdm

import partwise
from partwise.charts.document import Document
from partwise.charts.exhibit import Exhibit
from partwise.charts.slides import Background
from partwise.cli import models, outputs
from partwise.errors import PartwiseError
from partwise.explain.explanation import Explanation, concept_indices
from partwise.explain.listing import Named, list_photos
from partwise.explain.many import attempt_each
from partwise.explain.model import Model
from partwise.explain.route import surest_group
from partwise.explain.table import Row, record, to_csv
from partwise.explain.zoom import LARGEST, box_in_pixels
from partwise.images import Photo, load_photo
from partwise.runtime import hardware

Result = list[Explanation] | PartwiseError  # of one photo


def run(args: argparse.Namespace) -> int:
    hardware.keep_freed_memory(256)
    args.csv = args.csv and outputs.destination(args.csv, "table", "explain")
    args.report = args.report and outputs.destination(args.report, "report", "explain")
    args.combined_report = args.combined_report and outputs.destination(args.combined_report, "report", "explain")
    if models.is_classifier(args.model):
        model: Model = partwise.wrap(args.model, models.classes(args), args.parts or args.photos)
    else:
        model = partwise.load(args.model)
    document = Document(Background.read(model.folder, model.card)) if args.report or args.combined_report else None
    explain, photos = _explainer(model, args), list(list_photos(args.photos))
    several, done, all_reported = len(photos) > 1, [], True
    waiting: dict[Path, Path] = {}  # by each earlier report, the one that replaces it if the run finishes
    try:
        with tqdm(desc="Explaining", total=len(photos), unit="photo", disable=not (args.csv and several)) as bar:
            for number, (photo, result) in enumerate(attempt_each(explain, photos), start=1):
                _print(photo, result, args, bar)
                if document and args.combined_report:
                    _add(document, photo, result)
                elif document and not isinstance(result, PartwiseError):
                    try:
                        suffix = f"-{number}" * several
                        _write_reports(args.report, suffix, _exhibits(photo, result), document.background, waiting)
                    except PartwiseError as error:
                        bar.write(f"partwise: {error}", sys.stderr)
                        all_reported = False
                done.append(_rows(model, photo, result, args.all_faces))
                bar.update()
    finally:  # also after Ctrl-C
        _write_outputs(args, photos, done, document, waiting)
    return int(not all_reported or any(rows[0]["error"] for rows in done))


def _write_outputs(
    args: argparse.Namespace,
    photos: list[Named],
    done: list[list[Row]],
    document: Document | None,
    waiting: dict[Path, Path],
) -> None:
    """`done` has the rows of each photo so far. A run that explained nothing, or missed some, replaces no output."""
    explained = sum(not rows[0]["error"] for rows in done)
    unreached = len(photos) - len(done)
    replaces = bool(explained) and not unreached and not any(map(_is_missing, photos))
    counts = f"{explained:,} explained, {len(done) - explained:,} failed"
    counts += f", {unreached:,} not reached" * bool(unreached)

    def finished(path: Path) -> bool:
        return replaces or not (unreached or outputs.holds_something(path))

    if args.csv and (explained or finished(args.csv)):
        table = to_csv([row for rows in done for row in rows])
        print(f"Wrote {outputs.save_table(args.csv, table, finished(args.csv))}: {counts}.", file=sys.stderr)
    if document and document.photos:
        if unreached:
            document.left_out.append(f"This report is partial: its run was interrupted, with {counts}.")
        page = document.html().encode(errors="backslashreplace")  # a file's name need not be UTF-8
        path = outputs.save(args.combined_report, page, finished(args.combined_report))
        print(f"Wrote {path}: {counts}, {len(page) / 1e6:.1f} MB.", file=sys.stderr)
    for path, report in waiting.items():
        if replaces:
            outputs.replace(path, report)
        else:
            print(f"Wrote {report}, and left {path} as it was.", file=sys.stderr)


def _is_missing(named: Named) -> bool:
    """As a mistyped folder is, or a pattern that matches nothing. A photo that is there and fails is another matter."""
    return isinstance(named.photo, PartwiseError) or not os.path.lexists(os.path.expanduser(named.name))  # noqa: PTH111


def _explainer(model: Model, args: argparse.Namespace) -> Callable[[Photo], list[Explanation]]:
    """A wrong option is the command's fault, not each photo's, so it is refused here."""
    concept_indices(model.card, args.hide)
    box = None if args.box is None else args.box.split(",")
    if box is not None:
        box_in_pixels(box, Image.new("1", (LARGEST, LARGEST)))
    if not args.all_faces:
        return lambda photo: [model.explain(photo, hide=args.hide, box=box)]
    if not model.reads_faces:
        raise PartwiseError("--all-faces needs a model that reads faces, such as --model faces.")
    if box is not None:
        raise PartwiseError("--box picks one face, so it cannot go with --all-faces.")
    return lambda photo: model.explain_all(photo, hide=args.hide)


def _print(photo: str, result: Result, args: argparse.Namespace, bar: tqdm) -> None:
    """With --csv, the table takes the place of the text."""
    if args.json:
        bar.write(json.dumps(_line(photo, result, args.all_faces)))
    elif isinstance(result, PartwiseError):
        bar.write(f"{photo}: {result}", sys.stderr)
    elif not args.csv:
        bar.write(_text(photo, result))
    sys.stdout.flush()


def _rows(model: Model, photo: str, result: Result, all_faces: bool) -> list[Row]:
    if isinstance(result, PartwiseError):
        return [record(model.card, photo, str(result)) | ({"face": None} if all_faces else {})]
    rows = [record(model.card, photo, explanation) for explanation in result]
    return [row | {"face": number} for number, row in enumerate(rows, start=1)] if all_faces else rows


def _line(photo: str, result: Result, all_faces: bool) -> dict[str, Any]:
    if isinstance(result, PartwiseError):
        return {"image": photo, "error": str(result)}
    line = {"image": photo} | result[0].to_json()
    if all_faces:
        line["faces"] = [{"box": _box(face)} | face.to_json() for face in result]
    return line


def _box(explanation: Explanation) -> list[float]:
    """Left, top, right and bottom, as shares of the upright photo."""
    sides = zip(explanation.evidence.face or (), explanation.photo.size * 2, strict=True)
    return [min(max(edge / length, 0.0), 1.0) for edge, length in sides]


def _text(photo: str, explanations: list[Explanation]) -> str:
    lines = []
    for number, explanation in enumerate(explanations, start=1):
        story, which = explanation.story, f", face {number}" * (len(explanations) > 1)
        lines.append(f"{photo}{which}: {story.brief}")
        remarks = [*explanation.warnings, *explanation.evidence.notes, story.summary, surest_group(explanation)]
        lines += [f"  {remark}" for remark in remarks if remark]
        if explanation.decided:
            heading = "" if explanation.card.wrapped else "weight  "
            rows = [(c.name, "" if c.weight is None else f"{c.weight:6.0%}  ", story.figure(c)) for c in story.ranked]
            if story.remainder:
                rows.append(("no one part", "", f"{story.in_percent(story.remainder)}%".replace("-", "−")))
            width = max(len(name) for name, _, _ in rows)
            lines.append(f"  {'':{width}}  {heading}pull against {story.rival}")
            lines += [f"  {name:{width}}  {weight}{pull:>4}" for name, weight, pull in rows]
    return "\n".join(lines)


def _exhibits(photo: str, explanations: list[Explanation]) -> list[Exhibit]:
    name, enlarge = Path(photo).name, partial(load_photo, photo)
    return [
        Exhibit(explanation, name + f", face {number}" * (len(explanations) > 1), enlarge=enlarge)
        for number, explanation in enumerate(explanations, start=1)
    ]


def _write_reports(
    path: Path, suffix: str, exhibits: list[Exhibit], background: Background, waiting: dict[Path, Path]
) -> None:
    for number, exhibit in enumerate(exhibits, start=1):
        stem = path.stem + suffix + f"-face-{number}" * (len(exhibits) > 1)
        destination, document = outputs.destination(path.with_stem(stem), "report", "explain"), Document(background)
        document.add(exhibit)
        saved = outputs.save(destination, document.html().encode(), finished=not outputs.holds_something(destination))
        if saved != destination:
            waiting[destination] = saved


def _add(document: Document, photo: str, result: Result) -> None:
    if isinstance(result, PartwiseError):
        document.left_out.append(f"{Path(photo).name} could not be explained.")
        return
    for exhibit in _exhibits(photo, result):
        document.add(exhibit)
