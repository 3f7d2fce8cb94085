"""`partwise study`: create a study, export its answers, get its statistics, and back it up."""

from __future__ import annotations

import argparse
import getpass
import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import partwise
from partwise.errors import PartwiseError

if TYPE_CHECKING:
    from partwise.study.design import Design
    from partwise.study.storage.studies import Study


def register(commands: argparse._SubParsersAction) -> None:
    study = commands.add_parser("study", help="ask people about the model's explanations")
    actions = study.add_subparsers(required=True, metavar="ACTION")

    def action(run: Callable[[argparse.Namespace], int], help: str) -> argparse.ArgumentParser:
        parser = actions.add_parser(run.__name__.replace("_", "-"), help=help)
        parser.set_defaults(run=run)
        if run in (photos, add_arm, export):
            parser.add_argument("study", nargs="?", type=int, help="its number; needed when there are several")
        return parser

    _add_create(action(create, "freeze a study, ready to open on the Studies page"))
    option = action(photos, "write a study's photos and verdicts, for another method to explain").add_argument
    option("--out", type=Path, metavar="DIR", help="default: study-NUMBER-photos")
    option = action(add_arm, "give a draft an arm of your own pictures").add_argument
    option("--name", required=True, help="the arm's, which participants never see")
    option("--pictures", required=True, type=Path, metavar="DIR", help="one for each photo, such as photo-007.png")
    option("--legend", default="", metavar="TEXT", help="a sentence that tells participants how to read them")
    option = action(export, "write a study's answers, protocol and report").add_argument
    option("--out", type=Path, metavar="DIR", help="default: study-NUMBER")
    option("--prolific-ids", type=Path, metavar="FILE", help="also write whom to pay, to a new file outside DIR")
    option = action(report, "statistics from an exported answers.csv").add_argument
    option("file", type=Path, metavar="FILE.csv")
    option("--top", type=int, metavar="K", help="k of the headline recall (default: 4, if possible)")
    option("--json", action="store_true", help="print one JSON object")
    option = action(backup, "copy every study into one file; the server may be running").add_argument
    option("file", nargs="?", type=Path, default=Path(), metavar="FILE|DIR", help="default: this folder")
    option = action(restore, "add the studies of a backup that are not here").add_argument
    option("file", type=Path, metavar="FILE", help="what `partwise study backup` wrote")
    action(password, "set the researcher's password")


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


def create(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from partwise.checkpoint.splits import open_as_trained
    from partwise.disk import cache_size
    from partwise.images import load_photo
    from partwise.study.design import PAPER_IMAGES
    from partwise.study.stimuli import Candidate, freeze, own_photos, sample_of
    from partwise.study.storage import studies
    from partwise.study.storage.database import connect

    if bool(args.photos) == bool(args.data):
        raise PartwiseError("Give either photos, or --data for a sample of a test split.")
    if args.photos and args.images is not None:
        raise PartwiseError("--images sets the size of a sample, so it goes with --data.")
    if args.photos and args.kind == "usefulness":
        raise PartwiseError("A study of usefulness must know which verdicts are wrong, so it needs --data.")
    if args.people < 1:
        raise PartwiseError("--people must be 1 or more.")
    design, database, model = _design(args), connect(), partwise.load(args.model)
    with cache_size.in_use():  # a zip is read from its copy there
        if args.data:
            count = PAPER_IMAGES if args.images is None else args.images
            source = sample_of(open_as_trained(args.data, model.folder, model.card), count, design.seed)
        else:
            source = own_photos([Candidate(path.name, partial(load_photo, path)) for path in args.photos])
        with tqdm(total=1, disable=None, leave=False, bar_format="Freezing {bar} {percentage:.0f}%") as bar:
            frozen, notes = freeze(model, source, design, lambda share: bar.update(share - bar.n))
    for sentence in notes:
        print(sentence, file=sys.stderr)
    study, design, count = studies.save(database, frozen), frozen.protocol.design, len(frozen.items) - 1
    answers = args.people * design.images_per_person / count / (len(design.arms) if design.arms else 1)
    print(f"Created study {study.id}. Photos: {count}, and one for practice.")
    print(f"From {args.people} people, a photo gets {answers:.1f} answers{' in each arm' if design.arms else ''}.")
    print("Preview, edit and open it on the Studies page of `partwise dashboard`.")
    print(f"Its link is the dashboard's address followed by /?study={study.token}")
    return 0


def _design(args: argparse.Namespace) -> Design:
    from partwise.study.arms import ARMS
    from partwise.study.design import Design

    arms = args.arms and list(dict.fromkeys(" ".join(args.arms).lower().replace(",", " ").split()))
    if unknown := [name for name in arms or () if name not in ARMS]:
        raise PartwiseError(f"The arms are {', '.join(ARMS)}, and not {unknown[0]}. `study add-arm` adds your own.")
    choices = {
        **{name: getattr(args, name) for name in Design.model_fields if name in args},
        "arms": arms,
        "images_per_person": args.per_person,
        "consent": args.consent and _read_consent(args.consent),
    }
    given = {name: value for name, value in choices.items() if value is not None}
    design = Design.of(**given)
    if misplaced := sorted(design.unused & given.keys()):
        raise PartwiseError(f"A study of {design.kind} has no use for --{misplaced[0].replace('_', '-')}.")
    return design


def _read_consent(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PartwiseError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise PartwiseError(f"{path} is not plain text in UTF-8. Save it as that.") from None


def photos(args: argparse.Namespace) -> int:
    from partwise.study.own_pictures import photo_files
    from partwise.study.storage.database import connect
    from partwise.study.storage.snapshots import write_private

    study = _choose_study(args.study)
    folder = args.out or Path(f"study-{study.id}-photos")
    for name, contents in photo_files(connect(), study).items():
        write_private(folder / name, contents)
    print(folder)
    return 0


def add_arm(args: argparse.Namespace) -> int:
    from partwise.data.files import files
    from partwise.study import own_pictures
    from partwise.study.storage.database import connect

    pictures = [(path.name, path) for path in files(args.pictures)]
    study = own_pictures.add_arm(connect(), _choose_study(args.study), args.name, args.legend, pictures)
    print(f"The arms of study {study.id} are: {', '.join(study.protocol.design.arms or ())}.")
    return 0


def export(args: argparse.Namespace) -> int:
    from partwise.study import export as exporting
    from partwise.study.storage.database import connect
    from partwise.study.storage.records import records
    from partwise.study.storage.snapshots import write_private

    study = _choose_study(args.study)
    folder, gathered = args.out or Path(f"study-{study.id}"), records(connect(), study)
    if args.prolific_ids and args.prolific_ids.resolve().is_relative_to(folder.resolve()):
        raise PartwiseError(f"{folder} is for publishing, and Prolific IDs identify people. Give them another place.")
    files = exporting.export(study, gathered)
    exporting.write_files(files, folder)
    print(*(folder / name for name in files), sep="\n")
    if args.prolific_ids:
        write_private(args.prolific_ids, exporting.prolific_file(gathered.participants))
        print(args.prolific_ids)
        print(exporting.STILL_PAID, file=sys.stderr)
    return 0


def _every_study() -> list[Study]:
    from partwise.study.storage import studies
    from partwise.study.storage.database import connect
    from partwise.study.storage.location import may_hold_studies

    known = studies.every(connect()) if may_hold_studies() else []
    if not known:
        raise PartwiseError("There is no study yet. Make one with `partwise study create`.")
    return known


def _choose_study(number: int | None) -> Study:
    known = _every_study()
    matches = [study for study in known if number in (None, study.id)]
    if len(matches) != 1:
        listing = ", ".join(f"{study.id} ({study.protocol.design.title})" for study in known)
        raise PartwiseError(f"Give the number of one of these studies: {listing}.")
    return matches[0]


def report(args: argparse.Namespace) -> int:
    from partwise.study.reader import read_responses
    from partwise.study.summary import analyse, as_json, as_text

    result = analyse(read_responses(args.file), args.top)
    print(json.dumps(as_json(result)) if args.json else as_text(result))
    return 0


def backup(args: argparse.Namespace) -> int:
    from partwise.study.storage.backup import back_up, default_name
    from partwise.study.storage.database import connect
    from partwise.study.storage.snapshots import write_private

    count = len(_every_study())
    file = args.file / default_name() if args.file.is_dir() else args.file
    write_private(file, back_up(connect()))
    print(file)
    print(f"Studies in it: {count}. Only you can read it, since it holds links and Prolific IDs.", file=sys.stderr)
    return 0


def restore(args: argparse.Namespace) -> int:
    from partwise.study.storage import backup as backups
    from partwise.study.storage.database import connect

    added, present = backups.restore(connect(), args.file)
    for study in added:
        print(f"Restored study {study.id} ({study.protocol.design.title}), which is {study.status}.")
    for study in present:
        print(f"Study {study.id} ({study.protocol.design.title}) is here already, and was left as it is.")
    if added:
        print("Anyone who withdrew after the backup was taken is in it still. Withdraw them again on the Run tab.")
    elif not present:
        raise PartwiseError(f"{args.file} holds no study.")
    return 0


def password(args: argparse.Namespace) -> int:
    from partwise.study.storage.database import connect
    from partwise.study.storage.password import set_password

    set_password(connect(), _ask_password())
    print("The researcher's password is set. Anyone who was signed in has to sign in again.")
    return 0


def _ask_password() -> str:
    """Never from an argument, which other users of the machine could see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    try:
        first, second = getpass.getpass("New password: "), getpass.getpass("Once more: ")
    except EOFError:
        raise PartwiseError("No password was given.") from None
    if first != second:
        raise PartwiseError("The two passwords differ.")
    return first
