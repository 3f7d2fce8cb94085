"""A model's files. Its folder is written whole or not at all, never over another run's, and shows no photo."""

import base64
import contextlib
import hashlib
import itertools
import json
import shutil
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.numpy
from filelock import Timeout
from safetensors import SafetensorError

from partwise.checkpoint.card import CARD, Card, CheckpointError, read_card, read_part
from partwise.checkpoint.upgrade import equivalent_hashes
from partwise.data.fingerprints import folded, sketches
from partwise.disk.files import check_writable, lock_for, on_os_error, patiently, write_whole
from partwise.disk.folders import user_folder

ROOM_BYTES = 50_000_000  # the most that a model takes
WEIGHTS = "weights.safetensors"
REPORT = "report.json"
SPLIT_TABLE = "splits.json"
SHEET = "partitions.jpg"
SHORTCUT_SHEET = "shortcuts.jpg"
MARK_SHEET = "marks.jpg"
SAMPLES = "samples.zip"
THUMBNAILS = "thumbnails.json"
IMAGE_TABLE = "images.safetensors"
AUDIT = "audit.json"
# They show the user's photos, so they stay in the user's folder. Earlier releases put them in the model's.
PICTURES = (SHEET, SHORTCUT_SHEET, MARK_SHEET, SAMPLES, THUMBNAILS)
# They describe one run, and must not outlive it.
RUN_FILES = (CARD, WEIGHTS, REPORT, SPLIT_TABLE, IMAGE_TABLE, AUDIT, *PICTURES)
_DRAFT, _READY = ".partwise-draft", ".partwise-ready"
_TO_RESUME = "Put that right, and train again to resume."


@contextlib.contextmanager
def reserved(folder: Path, overwrite: bool) -> Iterator[Path]:
    """Holds the destination for one run, and gives its real path."""
    try:
        held = lock_for(folder).acquire(blocking=False)
    except Timeout:
        raise CheckpointError(
            f"Another run is training into {folder}. Wait for it, or choose another folder."
        ) from None
    with held:
        check_destination(folder, overwrite)
        yield folder.resolve()


def check_destination(folder: Path, overwrite: bool) -> None:
    """Fails now, and not after hours of training, if the model could not be saved there."""
    real = folder.resolve()
    with on_os_error(f"A model cannot be saved in {folder}", CheckpointError):
        _move_in(real)
        if real.exists() and (not real.is_dir() or any(path.name != _DRAFT for path in real.iterdir())):
            if not (real / CARD).is_file():
                raise CheckpointError(f"{folder} holds something that is not a model. Choose a new or empty folder.")
            if not overwrite:
                raise CheckpointError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")
        home = next(path for path in (real, *real.parents) if path.exists())
        check_writable(home)
        free = shutil.disk_usage(home).free
    if free < ROOM_BYTES:
        raise CheckpointError(
            f"The disk of {folder} has {free / 1e6:.0f} MB free, and a model needs up to {ROOM_BYTES / 1e6:.0f} MB."
        )


def write_folder(folder: Path, files: Mapping[str, bytes], overwrite: bool = True) -> None:
    """All is written aside first. A folder that exists stays itself, with its links, rights and other files."""
    real = folder.resolve()
    if not overwrite and (real / CARD).exists():  # a run on another machine got there first
        spare = next(path for n in itertools.count(2) if not (path := real.with_name(f"{real.name}-{n}")).exists())
        write_folder(spare, files)
        raise CheckpointError(f"Another run has saved a model in {folder} meanwhile, so this one is in {spare}.")
    shared, exists = shareable(files), real.exists()
    keep_pictures(files)
    draft = real / _DRAFT if exists else real.with_name(f".{real.name}{_DRAFT}")
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with on_os_error(f"The model could not be saved in {folder}", CheckpointError, _TO_RESUME):
            for name, contents in shared.items():
                write_whole(draft / name, contents)
            patiently(partial(draft.rename, real / _READY if exists else real))
            _move_in(real)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def shareable(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Without anything from which a photo can be seen."""
    shared = {name: contents for name, contents in files.items() if name not in PICTURES}
    for name, blind in ((SPLIT_TABLE, without_thumbnails), (IMAGE_TABLE, with_folded_hashes)):
        try:
            shared |= {name: blind(files[name])} if name in files else {}
        except (AttributeError, KeyError, TypeError, ValueError, SafetensorError) as error:
            raise CheckpointError(f"The model's {name} is damaged.") from error
    return shared


def keep_pictures(files: Mapping[str, bytes]) -> None:
    """Where the user's folder cannot be written, as on some clusters, the model is still worth saving."""
    pictures = {name: files[name] for name in PICTURES if name in files}
    if SPLIT_TABLE in files and without_thumbnails(files[SPLIT_TABLE]) != files[SPLIT_TABLE]:
        pictures[THUMBNAILS] = files[SPLIT_TABLE]
    with contextlib.suppress(OSError):
        for name, contents in pictures.items():
            home = pictures_folder(hashlib.sha256(files[WEIGHTS]).hexdigest())
            home.mkdir(0o700, parents=True, exist_ok=True)
            write_whole(home / name, contents)


def _move_in(folder: Path) -> None:
    """Puts a finished set of files in place. If a kill cut this short, doing it again completes it."""
    if not (ready := folder / _READY).is_dir():
        return
    if (ready / CARD).exists():  # it moves first, so nothing else has moved yet
        for name in RUN_FILES:
            if not (ready / name).exists():
                patiently(partial((folder / name).unlink, missing_ok=True))
    for path in sorted(ready.iterdir(), key=lambda path: path.name != CARD):
        patiently(partial(path.replace, folder / path.name))
    ready.rmdir()


def weights_file(folder: Path, card: Card) -> bytes:
    if hashlib.sha256(contents := read_part(folder / WEIGHTS)).hexdigest() != card.weights_sha256:
        raise CheckpointError(f"{folder / WEIGHTS} is damaged or cut short: it does not match its card's hash.")
    return contents


def picture_path(folder: Path, name: str) -> Path:
    """Where one of a model's `PICTURES` lies, if this user has it at all."""
    return folder / name if (folder / name).is_file() else pictures_folder(read_card(folder).weights_sha256) / name


def pictures_folder(weights_sha256: str) -> Path:
    return user_folder() / "pictures" / weights_sha256[:16]


def results_folders(card: Card) -> list[Path]:
    """Where `partwise evaluate`, which never changes a model's folder, keeps its results for these weights.

    After the first come those of earlier weights that gave the same verdicts.
    """
    return [user_folder() / "evaluations" / sha[:16] for sha in equivalent_hashes(card.weights_sha256)]


def save_result(card: Card, name: str, contents: bytes) -> Path:
    home = results_folders(card)[0]
    with on_os_error(f"The results could not be kept in {home}"):
        write_whole(home / name, contents)
    return home / name


def without_thumbnails(split_table: bytes) -> bytes:
    """splits.json, with a sketch in each thumbnail's place."""
    saved = json.loads(split_table)
    if "thumbnails" not in saved:
        return split_table
    pixels = {split: np.frombuffer(base64.b64decode(text), np.uint8) for split, text in saved.pop("thumbnails").items()}
    saved["sketches"] = {split: base64.b64encode(sketches(own).tobytes()).decode() for split, own in pixels.items()}
    return json.dumps(saved, indent=1).encode()


def with_folded_hashes(image_table: bytes) -> bytes:
    arrays = safetensors.numpy.load(image_table)
    return safetensors.numpy.save(arrays | {"perceptual_hash": folded(arrays["perceptual_hash"])})
