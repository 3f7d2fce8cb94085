"""partwise train"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from partwise.checkpoint.card import Card, find_model
from partwise.checkpoint.folder import MARK_SHEET, SHEET, SHORTCUT_SHEET, picture_path
from partwise.data import open_dataset
from partwise.data.listing import some_of
from partwise.disk import cache_size
from partwise.evaluation.confidence import overall, summary, tallies
from partwise.evaluation.report import Report
from partwise.recipes.loader import load_recipe
from partwise.runtime.progress import progress_bars

LISTED_CLASSES = 20
LISTED_SUSPECTS = 5


def run(args: argparse.Namespace) -> int:
    recipe = load_recipe(args.recipe)
    with cache_size.in_use(), progress_bars():
        dataset = open_dataset(args.data, recipe.dataset, recipe.seed, args.classes_from)
        if dataset.reading:
            print(f"Classes: {some_of(list(dataset.labels), 10)}. {dataset.reading}", file=sys.stderr)
        start = find_model(args.start) if args.start else None

        from partwise.cli.evaluate import describe
        from partwise.training.marks import Answer
        from partwise.training.run import train

        marks: Answer = "all" if "all" in args.ignore_mark else args.ignore_mark
        trained = train(recipe, dataset, args.out, args.overwrite, start, None, marks, args.ignore_part or None)
    if trained is None:
        return 0  # under torchrun, the main process reports
    card, report = trained
    print(describe(card, report))
    print(*_certainty(card, report), report.black_box.sentence, sep="\n")
    for suspect in report.suspects[:LISTED_SUSPECTS]:
        guess = f"{card.labels[suspect.guess]} ({suspect.probability:.0%})"
        print(f"Check the label of {suspect.photo}: a model that never saw it says {guess}.")
    print_findings(report, args.out)
    return 0


def print_findings(report: Report, out: Path) -> None:
    shortcuts = [shortcut.sentence for shortcut in report.shortcuts]
    for sentence in filter(None, [report.foreground, *(each for each in report.cautions if each not in shortcuts)]):
        print(sentence)
    for shortcut in report.shortcuts:
        opening = "Shortcut: " if shortcut.kind in report.misled_by else "Mended: " if shortcut.mended else ""
        flag = f" To do that, train again with --ignore-mark {shortcut.number}."
        print(opening + shortcut.sentence + flag * bool(shortcut.number and not shortcut.mended))
    for name in (SHORTCUT_SHEET, MARK_SHEET):
        if shortcuts and (sheet := picture_path(out, name)).is_file():
            print(f"The photos that show it: {sheet}")
    for line in [f"Skipped {file}" for file in report.skipped] + [f"Warning: {text}" for text in report.warnings]:
        print(line)
    print(f"Partitions of random test images: {picture_path(out, SHEET)}")
    print(f"To explore it: partwise dashboard --model {out}")


def _certainty(card: Card, report: Report) -> Iterator[str]:
    """The intervals, and the classes from the weakest up."""
    yield summary(report.confusion, f"On the {report.images:,} test images")
    confusion = report.confusion
    if crossed := report.cross_validation:
        confusion = crossed.confusion
        yield summary(confusion, f"In {crossed.folds}-fold cross-validation on {overall(confusion).images:,} images")
    weakest = sorted(tallies(confusion).items(), key=lambda item: item[1].estimate.share)[:LISTED_CLASSES]
    width = max(len(card.labels[label]) for label, _ in weakest)
    for label, tally in weakest:
        yield f"  {card.labels[label]:{width}}  {tally.right} of {tally.images} right: {tally.estimate}"
