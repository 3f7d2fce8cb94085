"""partwise explain"""

import argparse
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import partwise
from partwise.cli import outputs
from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from tqdm import tqdm

    from partwise import Explanation, Model
    from partwise.explain.table import Row
    from partwise.images import Photo

    Result = list[Explanation] | PartwiseError  # of one photo


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("explain", help="explain photos")
    parser.add_argument("photos", nargs="+", metavar="PHOTO|FOLDER", help="files, folders, or patterns such as *.jpg")
    parser.add_argument("--model", default="birds", help="birds (the default), faces, or a model's folder")
    parser.add_argument("--hide", action="append", default=[], metavar="CONCEPT", help="leave it out (repeatable)")
    parser.add_argument("--box", metavar="LEFT,TOP,RIGHT,BOTTOM", help="where to look, as shares of the upright photo")
    parser.add_argument("--json", action="store_true", help="print one line of JSON per photo")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a table with a row per photo")
    parser.add_argument(
        "--report",
        type=Path,
        metavar="F.html",
        help="write an HTML report; of several, F-1.html, F-2.html, …",
    )
    parser.add_argument("--all-faces", action="store_true", help="explain every face, not only the largest")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from partwise.explain.listing import list_photos
    from partwise.explain.many import attempt_each
    from partwise.runtime import hardware

    hardware.keep_freed_memory(256)
    args.csv = args.csv and outputs.table_destination(args.csv, "explain")
    args.report = args.report and outputs.report_destination(args.report)
    model = partwise.load(args.model)
    explain, photos = _explainer(model, args), list(list_photos(args.photos))
    several, done, all_reported = len(photos) > 1, [], True
    try:
        with tqdm(desc="Explaining", total=len(photos), unit="photo", disable=not (args.csv and several)) as bar:
            for number, (photo, result) in enumerate(attempt_each(explain, photos), start=1):
                done.append(_rows(model, photo, result, args.all_faces))
                _print(photo, result, args, bar)
                if args.report and not isinstance(result, PartwiseError):
                    try:
                        _write_reports(args.report, f"-{number}" * several, photo, result)
                    except PartwiseError as error:
                        bar.write(f"partwise: {error}", sys.stderr)
                        all_reported = False
                bar.update()
    finally:  # also after Ctrl-C
        if args.csv and done:
            _write_table(args.csv, done, len(photos))
    return int(not all_reported or any(rows[0]["error"] for rows in done))


def _write_table(path: Path, done: "list[list[Row]]", photos: int) -> None:
    """`done` has the rows of each photo so far."""
    from partwise.explain.table import to_csv

    outputs.save_table(path, to_csv([row for rows in done for row in rows]))
    failed = sum(bool(rows[0]["error"]) for rows in done)
    unreached = f", {photos - len(done):,} not reached" if len(done) < photos else ""
    print(f"Wrote {path}: {len(done) - failed:,} explained, {failed:,} failed{unreached}.", file=sys.stderr)


def _explainer(model: "Model", args: argparse.Namespace) -> "Callable[[Photo], list[Explanation]]":
    """A wrong option is the command's fault, not each photo's, so it is refused here."""
    from PIL import Image

    from partwise.explain.explanation import concept_indices
    from partwise.explain.zoom import LARGEST, box_in_pixels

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


def _print(photo: str, result: "Result", args: argparse.Namespace, bar: "tqdm") -> None:
    """With --csv, the table takes the place of the text."""
    if args.json:
        bar.write(json.dumps(_line(photo, result, args.all_faces)))
    elif isinstance(result, PartwiseError):
        bar.write(f"{_printable(photo)}: {result}", sys.stderr)
    elif not args.csv:
        bar.write(_text(_printable(photo), result))
    sys.stdout.flush()


def _printable(photo: str) -> str:
    return photo.encode(errors="backslashreplace").decode()


def _rows(model: "Model", photo: str, result: "Result", all_faces: bool) -> "list[Row]":
    from partwise.explain.table import record

    if isinstance(result, PartwiseError):
        return [record(model.card, photo, str(result)) | ({"face": None} if all_faces else {})]
    rows = [record(model.card, photo, explanation) for explanation in result]
    return [row | {"face": number} for number, row in enumerate(rows, start=1)] if all_faces else rows


def _line(photo: str, result: "Result", all_faces: bool) -> dict[str, Any]:
    if isinstance(result, PartwiseError):
        return {"image": photo, "error": str(result)}
    line = {"image": photo} | result[0].to_json()
    if all_faces:
        line["faces"] = [{"box": _box(face)} | face.to_json() for face in result]
    return line


def _box(explanation: "Explanation") -> list[float]:
    """Left, top, right and bottom, as shares of the upright photo."""
    sides = zip(explanation.evidence.face or (), explanation.photo.size * 2, strict=True)
    return [min(max(edge / length, 0.0), 1.0) for edge, length in sides]


def _text(photo: str, explanations: "list[Explanation]") -> str:
    from partwise.explain.route import surest_group

    lines = []
    for number, explanation in enumerate(explanations, start=1):
        which = f", face {number}" * (len(explanations) > 1)
        lines.append(f"{photo}{which}: {explanation.story.brief}")
        remarks = [
            *explanation.warnings,
            *explanation.evidence.notes,
            explanation.story.summary,
            surest_group(explanation),
        ]
        lines += [f"  {remark}" for remark in remarks if remark]
        if explanation.decided:
            story, width = explanation.story, max(len(concept.name) for concept in explanation.concepts)
            lines.append(f"  {'':{width}}  weight  pull against {story.rival}")
            lines += [f"  {each.name:{width}}  {each.weight:6.0%}  {story.figure(each):>4}" for each in story.ranked]
    return "\n".join(lines)


def _write_reports(path: Path, suffix: str, photo: str, explanations: "list[Explanation]") -> None:
    from partwise.charts.document import render_report
    from partwise.images import load_photo

    title, enlarge = Path(_printable(photo)).name, partial(load_photo, photo)
    for number, explanation in enumerate(explanations, start=1):
        stem = path.stem + suffix + f"-face-{number}" * (len(explanations) > 1)
        destination = outputs.report_destination(path.with_stem(stem))
        outputs.save(destination, render_report(explanation, title, enlarge=enlarge).encode())
