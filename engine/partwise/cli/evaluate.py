"""partwise evaluate"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import partwise
from partwise.checkpoint.card import Card, find_model
from partwise.checkpoint.folder import AUDIT, SPLIT_TABLE, save_result
from partwise.checkpoint.names import named_card
from partwise.checkpoint.splits import open_as_trained
from partwise.cli import models, outputs
from partwise.disk import cache_size
from partwise.errors import PartwiseError
from partwise.evaluation import wrapped
from partwise.evaluation.confidence import summary
from partwise.evaluation.findings import Audit
from partwise.evaluation.image_table import ImageTable, save_table
from partwise.evaluation.measurement import Coverage, Evaluation, evaluate
from partwise.evaluation.report import Scores
from partwise.explain.table import to_csv
from partwise.runtime.progress import progress_bars

LISTED = 20  # files that were left out
SPLIT_WORDS = {"train": "training", "val": "validation", "test": "test"}


def run(args: argparse.Namespace) -> int:
    if args.sample is not None and args.sample < 1:
        raise PartwiseError(f"--sample must be at least 1, not {args.sample}.")
    csv = args.csv and outputs.destination(args.csv, "table", "evaluate")
    if models.is_classifier(args.model):
        return _run_wrapped(args, csv)
    folder = find_model(args.model)
    card = named_card(folder)

    with cache_size.in_use(), progress_bars():
        scores, table = evaluate(
            folder, card, args.data, args.split, args.sample, args.audit, args.classes_from, args.hide
        )
    try:
        if args.json:
            print(scores.model_dump_json())
        else:
            lines = [describe(card, scores), summary(scores.confusion, "On these images"), scores.reading]
            print(*filter(None, [*lines, *_left_out(folder, card, scores), *_audit_lines(scores.audit)]), sep="\n")
    finally:  # also if the output goes to a closed pipe, or to a full disk
        if not args.hide:
            _keep(card, scores, table)
        if csv:
            _save(csv, table.to_csv(card))
    return 0


def _run_wrapped(args: argparse.Namespace, csv: Path | None) -> int:
    """It is always checked for shortcuts. Nothing is kept, since the classifier may change under the same name."""
    model = partwise.wrap(args.model, models.classes(args), args.parts or models.parts_of(args.data))
    dataset = open_as_trained(args.data, model.folder, model.card, args.classes_from)
    with progress_bars():
        scores, table = wrapped.evaluate(model, dataset, args.split, args.sample, args.hide)
    if csv:
        _save(csv, to_csv(table))
    width, rows = max(map(len, model.card.concepts)), [[*scores.rows[0]], *([*row.values()] for row in scores.rows)]
    parts = [f"  {name:{width}}" + "".join(f"{figure:>18}" for figure in figures) for name, *figures in rows]
    lines = [*scores.sentences, *parts, scores.reading, *_left_out(model.folder, model.card, scores)]
    print(scores.model_dump_json() if args.json else "\n".join(filter(None, [*lines, *_audit_lines(scores.audit)])))
    return 0


def _save(path: Path, table: bytes) -> None:
    if (written := outputs.save_table(path, table)) != path:
        print(f"{path} was edited meanwhile, so the table is in {written}.", file=sys.stderr)


def _left_out(folder: Path, card: Card, scores: Coverage) -> Iterator[str]:
    whose = "the model's" if card.dataset == "folders" and (folder / SPLIT_TABLE).is_file() else "the data's"
    for split, count in scores.other_splits.items():
        yield f"Left out: {count:,} of {whose} {SPLIT_WORDS[split]} images."
    if scores.unsampled:
        yield f"Left out: {scores.unsampled:,} images that the sample did not draw."
    yield from (f"Left out: {line}" for line in scores.skipped[:LISTED])
    if more := scores.skipped[LISTED:]:
        yield f"Left out: {len(more):,} more, which --json lists."
    if not scores.other_splits and not (folder / SPLIT_TABLE).is_file():
        yield "This model keeps no list of its training images, so any that are among these were scored too."


def _audit_lines(audit: Audit | None) -> Iterator[str]:
    if audit is None:
        return
    width = max(map(len, audit.figures), default=0)
    yield f"\nDoes it cheat? {audit.conclusion}"
    for test, share in audit.figures.items():
        yield f"  {test:{width}}  {share:6.1%}"
    yield audit.method


def _keep(card: Card, scores: Evaluation, table: ImageTable) -> None:
    """For the dashboard, which shows test images. The figures are out by now, so a fault here is only a warning."""
    if scores.split != "test":
        return
    try:
        if not scores.unsampled:
            print(f"Kept for the dashboard's Gallery: {save_table(table, card)}", file=sys.stderr)
        if scores.audit:
            path = save_result(card, AUDIT, scores.audit.model_dump_json(indent=1).encode())
            print(f"Kept for the dashboard's Evaluation: {path}", file=sys.stderr)
    except PartwiseError as error:
        print(f"partwise: {error}", file=sys.stderr)


def describe(card: Card, scores: Scores) -> str:
    width = max(map(len, card.concepts))
    lines = [f"{card.title}: {scores.accuracy:.2%} right on {scores.images:,} {scores.split} images."]
    if scores.refitted:
        lines.append("The model was refitted on these images, so they flatter it. Use --split test.")
    if scores.equal_weights_accuracy is not None:
        lines.append(f"With equal weights in place of the gate's: {scores.equal_weights_accuracy:.2%}.")
    if scores.duplicates and scores.accuracy_without_duplicates is not None:
        copies = f"{scores.duplicates} copies or near copies of training images"
        lines.append(f"Without the {copies}: {scores.accuracy_without_duplicates:.2%}.")
    for number, (name, concept) in enumerate(zip(card.concepts, scores.concepts, strict=True), start=1):
        alone = "never present" if concept.accuracy is None else f"{concept.accuracy:.1%} right alone"
        lines.append(f"  {number}. {name:{width}}  mean weight {concept.mean_weight:.2f}  {alone}")
    lines.append("Tree rules: " + ", ".join(f"{rule} {right:.1%}" for rule, right in scores.rules.items()) + ".")
    lines.append(
        f"Calibration error {scores.calibration.error:.1%}; {scores.unfamiliar_rate:.1%} drew the unfamiliar warning."
    )
    if parts := scores.parts:
        lines.append(
            f"Keypoints: NMI {100 * parts.nmi:.1f}, ARI {100 * parts.ari:.1f}, error {100 * parts.keypoint_error:.1f}."
        )
    return "\n".join(lines)
