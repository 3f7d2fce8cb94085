"""partwise distil, and the options by which other commands take a classifier too"""

import argparse
from pathlib import Path

from partwise.errors import PartwiseError


def register(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("distil", help="train a model on the answers of a classifier that you have")
    parser.add_argument("teacher", metavar="TEACHER", help="a Hugging Face image classifier, or module:function")
    parser.add_argument("--data", nargs="+", required=True, metavar="PHOTOS", help="folders, files or patterns")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to save the model in")
    _add_classes(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the model that is there")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from partwise.classifier import Classifier
    from partwise.cli.train import print_findings
    from partwise.runtime.progress import progress_bars
    from partwise.training.distillation import distil

    with progress_bars():
        _, report = distil(Classifier(args.teacher, _classes(args)), args.data, args.out, args.overwrite)
    assert report.distillation is not None
    print(*report.distillation.sentences, sep="\n")
    print_findings(report, args.out)
    return 0


def _add_classes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="your classifier's, in order; or a file of them")


def _classes(args: argparse.Namespace) -> list[str] | Path | None:
    if args.classes is None or len(args.classes) > 1:
        return args.classes
    if (path := Path(args.classes[0])).is_file():
        return path
    if len(names := args.classes[0].split(",")) < 2:
        raise PartwiseError(f"--classes {path} is neither a file nor several names.")
    return [name for name in names if name.strip()]
