"""partwise explain"""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import partwise
from partwise.disk.files import write_whole
from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from partwise import Explanation


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("explain", help="explain photos")
    parser.add_argument("photos", nargs="+", metavar="PHOTO")
    parser.add_argument("--model", default="birds", help="birds (the default), faces, or a model's folder")
    parser.add_argument("--hide", action="append", default=[], metavar="CONCEPT", help="leave it out (repeatable)")
    parser.add_argument("--json", action="store_true", help="print one line of JSON per photo")
    parser.add_argument(
        "--report",
        type=Path,
        metavar="F.html",
        help="write an HTML report; of several, F-1.html, F-2.html, …",
    )
    parser.add_argument("--all-faces", action="store_true", help="explain every face, not only the largest")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from partwise.explain.explanation import concept_indices
    from partwise.runtime import hardware

    hardware.keep_freed_memory(256)
    model = partwise.load(args.model)
    concept_indices(model.card, args.hide)  # a wrong name is the command's fault, not each photo's
    if args.all_faces and not model.reads_faces:
        raise PartwiseError("--all-faces needs a model that reads faces, such as --model faces.")

    def attempt(photo: str) -> "list[Explanation] | PartwiseError":
        try:
            return (
                model.explain_all(photo, hide=args.hide) if args.all_faces else [model.explain(photo, hide=args.hide)]
            )
        except PartwiseError as error:
            return error

    several, failed = len(args.photos) > 1, False
    results = hardware.on_every_core(attempt, args.photos) if several else map(attempt, args.photos)
    for number, (photo, result) in enumerate(zip(args.photos, results, strict=True), start=1):
        shown = photo.encode(errors="backslashreplace").decode()
        if isinstance(result, PartwiseError):
            failed = True
            if args.json:
                print(json.dumps({"image": photo, "error": str(result)}), flush=True)
            else:
                print(f"{shown}: {result}", file=sys.stderr)
            continue
        print(
            json.dumps(_line(photo, result, args.all_faces)) if args.json else _text(shown, result),
            flush=True,
        )
        if args.report:
            _write_reports(args.report, f"-{number}" * several, Path(shown).name, result)
    return int(failed)


def _line(photo: str, explanations: "list[Explanation]", all_faces: bool) -> dict[str, Any]:
    line = {"image": photo} | explanations[0].to_json()
    if all_faces:
        line["faces"] = [{"box": _box(face)} | face.to_json() for face in explanations]
    return line


def _box(explanation: "Explanation") -> list[float]:
    """Left, top, right and bottom, as shares of the upright photo."""
    sides = zip(explanation.evidence.face or (), explanation.photo.size * 2, strict=True)
    return [min(max(edge / length, 0.0), 1.0) for edge, length in sides]


def _text(photo: str, explanations: "list[Explanation]") -> str:
    from partwise.explain import sentences

    lines = []
    for number, explanation in enumerate(explanations, start=1):
        which = f", face {number}" * (len(explanations) > 1)
        lines.append(f"{photo}{which}: {explanation.label} ({sentences.percent(explanation.probability)})")
        remarks = [*explanation.warnings, sentences.summary(explanation), sentences.fallback(explanation)]
        lines += [f"  {remark}" for remark in remarks if remark]
        width = max(len(concept.name) for concept in explanation.concepts)
        lines += [
            f"  {concept.name:{width}}  weight {concept.weight:4.0%}  contribution {concept.contribution:+6.2f}"
            for concept in explanation.concepts
        ]
    return "\n".join(lines)


def _write_reports(path: Path, suffix: str, title: str, explanations: "list[Explanation]") -> None:
    from partwise.charts.document import render_report

    for number, explanation in enumerate(explanations, start=1):
        stem = path.stem + suffix + f"-face-{number}" * (len(explanations) > 1)
        write_whole(path.with_stem(stem), render_report(explanation, title).encode())
