"""The user's own models, kept in their data folder. They travel as zips."""

import contextlib
import hashlib
import io
import itertools
import re
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from partwise.checkpoint.card import CARD, CheckpointError, read_card, read_part
from partwise.checkpoint.folder import (
    REPORT,
    RUN_FILES,
    WEIGHTS,
    keep_pictures,
    pictures_folder,
    shareable,
    weights_file,
    write_folder,
)
from partwise.checkpoint.names import NAMES, named_card, names_file
from partwise.checkpoint.samples import read_samples
from partwise.data.archives import unpack
from partwise.disk.files import lock_for, on_os_error, scratch_folder
from partwise.disk.folders import shipped_models, user_folder
from partwise.disk.tables import fold

MAX_BYTES = 500_000_000  # unpacked; above a model with a trained ResNet-101


def home() -> Path:
    return user_folder() / "models"


def kept() -> dict[str, Path]:
    """Each model's folder, by the folder's name."""
    return {card.parent.name: card.parent for card in sorted(home().glob(f"[!.]*/{CARD}"))}


def keep(source: Path) -> Path:
    """Copies a model into the library, under a name that no other model has, and gives its folder."""
    files = _files(source)
    stem = "-".join(re.findall(r"[^\W_]+", fold(read_card(source).title)))[:40].strip("-") or "model"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    with lock_for(home()):
        folder = next(home() / name for name in names if name not in shipped_models() and not (home() / name).exists())
        write_folder(folder, files)
    return folder


def pack(folder: Path) -> bytes:
    """A zip of the model, with its users' names and none of their photos."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in shareable(_files(folder)).items():
            archive.writestr(f"{folder.name}/{name}", contents)
    return buffer.getvalue()


def add(stream: IO[bytes], name: str) -> Path:
    """Checks the model in a zip, and keeps it. One that is here already, under the same names, is not kept twice."""
    with _scratch() as scratch:
        unpack(stream, name, contents := scratch / "zip", MAX_BYTES)
        found = [path.parent for path in contents.rglob(CARD)]
        if len(found) != 1:
            held = f"{len(found)} models: add one at a time" if found else f"no model: it has no {CARD}"
            raise CheckpointError(f"{name} holds {held}.")
        try:  # each raises if its file is missing or damaged
            weights_file(found[0], card := named_card(found[0]))
            read_part(found[0] / REPORT)
            read_samples(found[0], card)
        except CheckpointError as error:
            raise CheckpointError(str(error).replace(str(contents), name)) from error
        shared = shareable(files := _files(found[0]))
        twin = next((folder for folder in kept().values() if _is_copy(folder, shared)), None)
        if twin:
            keep_pictures(files)
        return twin or keep(found[0])


def delete(name: str) -> None:
    """The model leaves the library at one stroke, and its pictures go too."""
    if (folder := kept().get(name)) is None:
        return
    with _scratch() as scratch:
        forget_pictures(Path(shutil.move(folder, scratch)))


def forget_pictures(folder: Path) -> None:
    """Of a model that is going, unless the library has another with its weights."""
    if (weights := _weights_hash(folder)) and weights not in map(_weights_hash, kept().values()):
        shutil.rmtree(pictures_folder(weights), ignore_errors=True)


def _weights_hash(folder: Path) -> str | None:
    return hashlib.sha256((folder / WEIGHTS).read_bytes()).hexdigest() if (folder / WEIGHTS).is_file() else None


def _is_copy(folder: Path, shared: dict[str, bytes]) -> bool:
    return (folder / CARD).read_bytes() == shared[CARD] and shareable(_files(folder)) == shared


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with on_os_error(f"The models in {home()} cannot be changed", CheckpointError), scratch_folder(home()) as scratch:
        yield scratch


def _files(folder: Path) -> dict[str, bytes]:
    paths = {name: folder / name for name in RUN_FILES} | {NAMES: names_file(folder, read_card(folder))}
    return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
