"""`partwise study`: create a study, export its answers, get its statistics, and back it up."""

import argparse
import getpass
import json
import sys
from functools import partial
from pathlib import Path

from tqdm import tqdm

import partwise
from partwise.checkpoint.splits import open_as_trained
from partwise.data.files import files as files_in
from partwise.disk import cache_size
from partwise.disk.files import on_os_error
from partwise.errors import PartwiseError
from partwise.images import load_photo
from partwise.study import export as exporting
from partwise.study import own_pictures
from partwise.study.arms import ARMS
from partwise.study.design import PAPER_IMAGES, Design
from partwise.study.reader import read_responses
from partwise.study.stimuli import Candidate, freeze, own_photos, sample_of
from partwise.study.storage import backup as backups
from partwise.study.storage import studies
from partwise.study.storage.database import connect
from partwise.study.storage.location import may_hold_studies
from partwise.study.storage.password import set_password
from partwise.study.storage.records import records
from partwise.study.storage.snapshots import write_private
from partwise.study.storage.studies import Study
from partwise.study.summary import analyse, as_json, as_text


def run(args: argparse.Namespace) -> int:
    actions = (create, photos, add_arm, export, report, backup, restore, password)
    {action.__name__: action for action in actions}[args.action.replace("-", "_")](args)
    return 0


def create(args: argparse.Namespace) -> None:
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


def _design(args: argparse.Namespace) -> Design:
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
        with on_os_error(f"Cannot read {path}"):
            return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PartwiseError(f"{path} is not plain text in UTF-8. Save it as that.") from None


def photos(args: argparse.Namespace) -> None:
    study = _choose_study(args.study)
    folder = args.out or Path(f"study-{study.id}-photos")
    for name, contents in own_pictures.photo_files(connect(), study).items():
        write_private(folder / name, contents)
    print(folder)


def add_arm(args: argparse.Namespace) -> None:
    pictures = [(path.name, path) for path in files_in(args.pictures)]
    study = own_pictures.add_arm(connect(), _choose_study(args.study), args.name, args.legend, pictures)
    print(f"The arms of study {study.id} are: {', '.join(study.protocol.design.arms or ())}.")


def export(args: argparse.Namespace) -> None:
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


def _every_study() -> list[Study]:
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


def report(args: argparse.Namespace) -> None:
    result = analyse(read_responses(args.file), args.top)
    print(json.dumps(as_json(result)) if args.json else as_text(result))


def backup(args: argparse.Namespace) -> None:
    count = len(_every_study())
    file = args.file / backups.default_name() if args.file.is_dir() else args.file
    write_private(file, backups.back_up(connect()))
    print(file)
    print(f"Studies in it: {count}. Only you can read it, since it holds links and Prolific IDs.", file=sys.stderr)


def restore(args: argparse.Namespace) -> None:
    added, present = backups.restore(connect(), args.file)
    for study in added:
        print(f"Restored study {study.id} ({study.protocol.design.title}), which is {study.status}.")
    for study in present:
        print(f"Study {study.id} ({study.protocol.design.title}) is here already, and was left as it is.")
    if added:
        print("Anyone who withdrew after the backup was taken is in it still. Withdraw them again on the Run tab.")
    elif not present:
        raise PartwiseError(f"{args.file} holds no study.")


def password(args: argparse.Namespace) -> None:
    set_password(connect(), _ask_password())
    print("The researcher's password is set. Anyone who was signed in has to sign in again.")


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
