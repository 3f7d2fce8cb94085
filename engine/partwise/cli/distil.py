"""partwise distil"""

import argparse
from pathlib import Path

from partwise.cli import models


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("distil", help="train a model on the answers of a classifier that you have")
    parser.add_argument("teacher", metavar="TEACHER", help="a Hugging Face image classifier, or module:function")
    parser.add_argument("--data", nargs="+", required=True, metavar="PHOTOS", help="folders, files or patterns")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to save the model in")
    models.add_classes(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the model that is there")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from partwise.classifier import Classifier
    from partwise.cli.train import print_findings
    from partwise.runtime.progress import progress_bars
    from partwise.training.distillation import distil

    with progress_bars():
        _, report = distil(Classifier(args.teacher, models.classes(args)), args.data, args.out, args.overwrite)
    assert report.distillation is not None
    print(*report.distillation.sentences, sep="\n")
    print_findings(report, args.out)
    return 0
