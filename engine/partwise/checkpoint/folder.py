"""Writing a model's folder, whole or not at all."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from partwise.checkpoint.card import CARD, CheckpointError
from partwise.disk.files import write_whole


def check_destination(folder: Path, overwrite: bool) -> None:
    """Fails now, and not after hours of training, if the model could not be saved there."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        if not (folder / CARD).is_file():
            raise CheckpointError(f"{folder} holds something that is not a model. Choose a new or empty folder.")
        if not overwrite:
            raise CheckpointError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")
    folder.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder.parent).close()


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """The folder appears whole, or not at all. Other files that it held are carried over."""
    draft, former = (folder.with_name(f".{folder.name}.{state}") for state in ("draft", "former"))
    shutil.rmtree(draft, ignore_errors=True)
    try:
        if folder.exists():
            shutil.copytree(folder, draft, symlinks=True)
        for name, contents in files.items():
            write_whole(draft / name, contents)
        if folder.exists():
            shutil.rmtree(former, ignore_errors=True)
            folder.rename(former)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(former, ignore_errors=True)
