"""Every command's arguments. Each command is run by the module of its name, so that help imports nothing heavy."""

import argparse
from pathlib import Path
from typing import Any, TypeAlias

from partwise import __version__

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

MODELS = "birds, faces, either with -pooled, a model's folder, a Hugging Face classifier, or module:function"


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("partwise", description="Image recognition that decides by looking at parts.")
    parser.add_argument("--version", action="version", version=f"partwise {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True, metavar="COMMAND")
    for add in (_dashboard, _explain, _evaluate, _train, _distil, _export, _study, _download, _cache):
        add(commands)
    return parser


def _dashboard(commands: Commands) -> None:
    parser = commands.add_parser("dashboard", help="open the dashboard in a browser")
    parser.add_argument("--host", default="localhost", help="address to listen on (default: localhost)")
    parser.add_argument("--port", type=int, help="default: 8501, or the next free one")
    parser.add_argument("--data", type=Path, metavar="DIR", help="photos to show (default: what `download` fetched)")
    parser.add_argument("--model", action="append", default=[], help=f"{MODELS} (repeatable)")
    _add_classifier(parser)


def _explain(commands: Commands) -> None:
    parser = commands.add_parser("explain", help="explain photos")
    parser.add_argument("photos", nargs="+", metavar="PHOTO|FOLDER", help="files, folders, or patterns such as *.jpg")
    parser.add_argument("--model", default="birds", help=f"{MODELS} (default: birds)")
    _add_classifier(parser)
    parser.add_argument("--hide", action="append", default=[], metavar="CONCEPT", help="leave it out (repeatable)")
    parser.add_argument("--box", metavar="LEFT,TOP,RIGHT,BOTTOM", help="where to look, as shares of the upright photo")
    parser.add_argument("--json", action="store_true", help="print one line of JSON per photo")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a table with a row per photo")
    either = parser.add_mutually_exclusive_group().add_argument
    either("--report", type=Path, metavar="F.html", help="write an HTML report; of several, F-1.html, F-2.html, …")
    either("--combined-report", type=Path, metavar="F.html", help="write one HTML report of all photos")
    parser.add_argument("--all-faces", action="store_true", help="explain every face, not only the largest")


def _evaluate(commands: Commands) -> None:
    parser = commands.add_parser("evaluate", help="measure a model on a data set")
    parser.add_argument("--model", required=True, help=MODELS)
    _add_classifier(parser)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="class folders, a zip, CUB or FER-2013")
    parser.add_argument("--split", choices=("train", "val", "test"), default="test")
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write a table with a row per image")
    parser.add_argument("--audit", action="store_true", help="test for shortcuts and instability, on up to 500 images")
    parser.add_argument("--hide", action="append", default=[], metavar="PART", help="measure it without this part")
    parser.add_argument("--sample", type=int, metavar="N", help="measure only a seeded sample of N images")
    parser.add_argument("--classes-from", metavar="ANSWER", help="where the classes are, if the data leaves a doubt")


def _train(commands: Commands) -> None:
    option = commands.add_parser("train", help="train a model; run it again to resume").add_argument
    option(
        "recipe",
        metavar="RECIPE",
        help="quick, a shipped model's name, paper-birds, paper-faces, or a TOML file",
    )
    option("--data", type=Path, required=True, metavar="DIR", help="class folders, a zip, CUB or FER-2013")
    option("--out", type=Path, required=True, metavar="DIR", help="the folder to save the model in")
    option("--overwrite", action="store_true", help="replace the model that is there")
    option("--classes-from", metavar="ANSWER", help="where the classes are, if the data leaves a doubt")
    option("--from", dest="start", metavar="MODEL", help="a tuned model: skip the tuning stages that it went through")
    again: dict[str, Any] = {"action": "append", "default": [], "metavar": "N"}
    option("--ignore-mark", type=_mark, help="never read the mark of this number, or with all, any", **again)
    option("--ignore-part", type=int, help="never read the part of this number", **again)


def _mark(text: str) -> int | str:
    if text.lower() != "all" and not text.isdecimal():
        raise argparse.ArgumentTypeError(f"give a mark's number, or all, and not {text!r}")
    return int(text) if text.isdecimal() else "all"


def _distil(commands: Commands) -> None:
    parser = commands.add_parser("distil", help="train a model on the answers of a classifier that you have")
    parser.add_argument("teacher", metavar="TEACHER", help="a Hugging Face image classifier, or module:function")
    parser.add_argument("--data", nargs="+", required=True, metavar="PHOTOS", help="folders, files or patterns")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to save the model in")
    _add_classes(parser)
    parser.add_argument("--overwrite", action="store_true", help="replace the model that is there")


def _export(commands: Commands) -> None:
    parser = commands.add_parser("export", help="write a model as ONNX, to run without PyTorch")
    parser.add_argument("model", metavar="MODEL", help="birds, faces, or a model's folder")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")


def _download(commands: Commands) -> None:
    parser = commands.add_parser("download", help="fetch a data set, for the dashboard and for training")
    parser.add_argument("name", choices=["cub"], help="cub: the birds of CUB-200-2011, 1.2 GB")
    parser.add_argument("--url", help="a mirror of the same archive")


def _cache(commands: Commands) -> None:
    parser = commands.add_parser("cache", help="show the size of training's cache, or clear it")
    parser.add_argument("--clear", action="store_true", help="remove features, unpacked zips and unfinished runs")


def _study(commands: Commands) -> None:
    study = commands.add_parser("study", help="ask people about the model's explanations")
    actions = study.add_subparsers(dest="action", required=True, metavar="ACTION")

    def action(name: str, help: str) -> argparse.ArgumentParser:
        parser = actions.add_parser(name, help=help)
        if name in ("photos", "add-arm", "export"):
            parser.add_argument("study", nargs="?", type=int, help="its number; needed when there are several")
        return parser

    _add_create(action("create", "freeze a study, ready to open on the Studies page"))
    option = action("photos", "write a study's photos and verdicts, for another method to explain").add_argument
    option("--out", type=Path, metavar="DIR", help="default: study-NUMBER-photos")
    option = action("add-arm", "give a draft an arm of your own pictures").add_argument
    option("--name", required=True, help="the arm's, which participants never see")
    option("--pictures", required=True, type=Path, metavar="DIR", help="one for each photo, such as photo-007.png")
    option("--legend", default="", metavar="TEXT", help="a sentence that tells participants how to read them")
    option = action("export", "write a study's answers, protocol and report").add_argument
    option("--out", type=Path, metavar="DIR", help="default: study-NUMBER")
    option("--prolific-ids", type=Path, metavar="FILE", help="also write whom to pay, to a new file outside DIR")
    option = action("report", "statistics from an exported answers.csv").add_argument
    option("file", type=Path, metavar="FILE.csv")
    option("--top", type=int, metavar="K", help="k of the headline recall (default: 4, if possible)")
    option("--json", action="store_true", help="print one JSON object")
    option = action("backup", "copy every study into one file; the server may be running").add_argument
    option("file", nargs="?", type=Path, default=Path(), metavar="FILE|DIR", help="default: this folder")
    option = action("restore", "add the studies of a backup that are not here").add_argument
    option("file", type=Path, metavar="FILE", help="what `partwise study backup` wrote")
    action("password", "set the researcher's password")


def _add_create(parser: argparse.ArgumentParser) -> None:
    option = parser.add_argument
    option("photos", nargs="*", type=Path, metavar="PHOTO", help="your own photos; the first is for practice")
    option("--model", default="birds", help="birds, faces or a model's folder (default: birds)")
    option("--kind", choices=("agreement", "usefulness"), help="rank and rate parts (the default), or judge verdicts")
    option("--arms", nargs="+", metavar="ARM", help="for usefulness: none, parts, tree, heatmap (default: none parts)")
    option("--shown", choices=("weight", "share", "margin"), help="the bars (default: weight; for usefulness, share)")
    option("--data", type=Path, metavar="DIR", help="sample the photos from this data set's test split")
    option("--images", type=int, metavar="N", help="how many to sample (default: 60)")
    option("--per-person", type=int, metavar="N", help="how many each person sees (default: 60)")
    option("--seed", type=int, metavar="N", help="fixes the sample and every order (default: 0)")
    option("--title", metavar="TEXT", help="what participants see as the study's name")
    option("--rank-question", metavar="TEXT", help="default: after the paper's Q2")
    option("--rate-question", metavar="TEXT", help="default: after the paper's Q1")
    option("--judge-question", metavar="TEXT", help="the question of a study of usefulness")
    option("--consent", type=Path, metavar="FILE", help="the consent text, as plain UTF-8")
    option("--completion", metavar="CODE|URL", help="what participants get at the end; Prolific requires one")
    option("--shared-computer", action="store_true", help="let each participant hand the browser to the next")
    option("--people", type=int, default=30, metavar="N", help="to count each photo's answers (default: 30)")


def _add_classes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="your classifier's, in order; or a file of them")


def _add_classifier(parser: argparse.ArgumentParser) -> None:
    _add_classes(parser)
    parser.add_argument("--parts", metavar="MODEL|DIR", help="your classifier's: a model's, or found in these photos")
