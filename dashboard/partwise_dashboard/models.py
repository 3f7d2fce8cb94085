"""One copy of each model and data set, shared by every visitor. All of it follows what is on disk now."""

from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st

import partwise
from partwise.checkpoint import library
from partwise.checkpoint.card import CARD, Card, CheckpointError, read_card
from partwise.checkpoint.names import in_new_names, named_card, names_file
from partwise.checkpoint.samples import read_samples
from partwise.checkpoint.splits import open_as_trained
from partwise.data import DataError, Dataset
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import REPORT, Report, read_report
from partwise_dashboard.settings import settings
from partwise_dashboard.turns import in_turn

if TYPE_CHECKING:
    from partwise import Model

Stamp = tuple[int, int, int] | None

LOADED = 6  # models in memory at once


def available() -> dict[str, Path]:
    """Each model's folder, under the key that links use: the shipped, those given with --model, and the library."""
    folders = shipped_models()
    for folder in (*settings().models, *(folder.resolve() for folder in library.kept().values())):
        key = folder.name
        while (folder / CARD).is_file() and folders.setdefault(key, folder) != folder:
            key += "-2"
    return folders


def default_key() -> str:
    """The first model given with --model, or else the first shipped one."""
    folders = available()
    return next((key for key, folder in folders.items() if folder in settings().models), next(iter(folders)))


def key_of(folder: Path) -> str:
    return next(key for key, known in available().items() if known == folder.resolve())


def card(key: str) -> Card:
    """With the latest names."""
    folder = _folder(key)
    return _named_card(folder, _stamp(folder / CARD), _stamp(names_file(folder, _original_card(folder))))


def title(key: str) -> str:
    """A damaged model still has one, so that the picker can offer the others."""
    try:
        return _original_card(_folder(key)).title
    except CheckpointError:
        return key


def load(key: str) -> "Model":
    latest = card(key)
    model = _load(_folder(key), latest.weights_sha256)
    if model.fingerprint == latest.weights_sha256:  # names must never meet other weights
        model.card = latest
    return model


def report(key: str) -> Report:
    """Its warnings call the concepts by their latest names."""
    folder = _folder(key)
    return _report(folder, _stamp(folder / REPORT), _original_card(folder).concepts, card(key).concepts)


def dataset(model: "Model") -> Dataset | None:
    """The images given with --data that the model has classes for, split as in training; or else its own samples."""
    given = _given(model.folder, model.fingerprint, model.card)
    return given if isinstance(given, Dataset) else _samples(model.folder, model.fingerprint, model.card)


def why_no_data(model: "Model") -> str | None:
    """Why --data does not serve this model, if it was given and does not."""
    given = _given(model.folder, model.fingerprint, model.card)
    return given if isinstance(given, str) else None


def _folder(key: str) -> Path:
    if (folder := available().get(key)) is None:
        raise CheckpointError(f"The model {key} is no longer on this server. Reload the page to choose another.")
    return folder


def _stamp(path: Path) -> Stamp:
    """Changes whenever the file does."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _original_card(folder: Path) -> Card:
    return _read_card(folder, _stamp(folder / CARD))


@st.cache_resource(show_spinner=False, max_entries=200)
def _read_card(folder: Path, stamp: Stamp) -> Card:
    return read_card(folder)


@st.cache_resource(show_spinner=False, max_entries=50)
def _named_card(folder: Path, card_stamp: Stamp, names_stamp: Stamp) -> Card:
    return named_card(folder)


@st.cache_resource(
    show_spinner="Loading the model. The very first start also downloads its backbone…", max_entries=LOADED
)
def _load(folder: Path, weights_sha256: str) -> "Model":
    from partwise.runtime import hardware

    hardware.keep_freed_memory(128)
    return in_turn(lambda: partwise.load(folder))


@st.cache_resource(show_spinner=False, max_entries=2 * LOADED)
def _report(folder: Path, stamp: Stamp, original: tuple[str, ...], renamed: tuple[str, ...]) -> Report:
    stored = read_report(folder)
    return stored.model_copy(update={"warnings": [in_new_names(text, original, renamed) for text in stored.warnings]})


@st.cache_resource(show_spinner="Opening the data set…", max_entries=LOADED)
def _given(folder: Path, weights_sha256: str, _card: Card) -> Dataset | str | None:
    if (data := settings().data) is None:
        return None
    try:
        found = open_as_trained(data, folder, _card)
    except DataError as error:
        return str(error)
    return found if found.test else f"{data} holds no test images for this model."


@st.cache_resource(show_spinner=False, max_entries=LOADED)
def _samples(folder: Path, weights_sha256: str, _card: Card) -> Dataset | None:
    return read_samples(folder, _card)
