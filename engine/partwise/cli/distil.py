"""partwise distil"""

import argparse

from partwise.classifier import Classifier
from partwise.cli import models
from partwise.cli.train import print_findings
from partwise.runtime.progress import progress_bars
from partwise.training.distillation import distil


def run(args: argparse.Namespace) -> int:
    with progress_bars():
        _, report = distil(Classifier(args.teacher, models.classes(args)), args.data, args.out, args.overwrite)
    assert report.distillation is not None
    print(*report.distillation.sentences, sep="\n")
    print_findings(report, args.out)
    return 0
