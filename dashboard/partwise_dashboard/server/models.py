"""One copy of each model and data set, shared by every visitor. All of it follows what is on disk now."""

import contextlib
import re
import threading
from pathlib import Path
from typing import TYPE_CHECKING, cast

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

import partwise
from partwise.checkpoint import library
from partwise.checkpoint.card import CARD, Card, CheckpointError, read_card
from partwise.checkpoint.folder import SAMPLES, picture_path
from partwise.checkpoint.names import in_new_names, named_card, names_file
from partwise.checkpoint.samples import read_samples
from partwise.checkpoint.splits import OtherClasses, open_as_trained
from partwise.data import SPLITS, DataError, Dataset
from partwise.data.listing import some_of
from partwise.disk.downloads import downloaded
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import REPORT, Report, read_report
from partwise_dashboard.server import access
from partwise_dashboard.server.settings import settings
from partwise_dashboard.server.turns import in_turn

if TYPE_CHECKING:
    from partwise import Model
    from partwise.evaluation.wrapped import WrappedScores
    from partwise.explain.wrapped import WrappedModel

Stamp = tuple[int, int, int] | None

LOADED = 6  # models in memory at once
MEASURED = 100  # test images, at most, of a wrapped classifier

_evaluations: dict[object, "WrappedScores"] = {}
_measuring = threading.Lock()


def available() -> dict[str, Path]:
    """The folder of each model that this visitor may see, under the key that links use."""
    return _every_model() if access.is_owner() else access.public_models()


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


def evaluation(key: str, start: bool = False) -> "WrappedScores | None":
    """Of a wrapped classifier, on its `dataset`. It is measured once, when somebody asks with `start`."""
    model, name = cast("WrappedModel", load(key)), (data_key(key), card(key).concepts)
    with _measuring if start else contextlib.nullcontext():
        if start and name not in _evaluations and (photos := dataset(model)):
            from partwise.evaluation.wrapped import evaluate

            _evaluations[name] = evaluate(model, photos, "test", MEASURED)[0]
    return _evaluations.get(name)


def dataset(model: "Model") -> Dataset | None:
    """The photos that this visitor may see with the model, split as in training."""
    folder, latest = model.folder, model.card
    if path := _source(folder, latest):
        return cast(Dataset, _opened(path, folder, latest.weights_sha256, latest))
    return _samples(folder, latest.weights_sha256, latest)


def data_key(key: str) -> tuple[str, Path | None]:
    """Names the model's weights and its `dataset`. Every shared cache of what comes from that data set is keyed by it.

    Visitors differ in what they may see, a model may be trained again, and CUB may be fetched while the server runs.
    """
    latest = card(key)
    return latest.weights_sha256, _source(_folder(key), latest)


def data_path(model: "Model") -> Path | None:
    """Where the model's `dataset` lies. None if it has only its own samples, or no photos."""
    return _source(model.folder, model.card)


def why_no_data(model: "Model") -> str | None:
    """For the owner: why --data does not serve a model that has no other photos, if it may have been meant to."""
    if (given := settings().data) is None or not access.is_owner() or dataset(model):
        return None
    error = _opened(given, model.folder, model.fingerprint, model.card)
    return None if isinstance(error, OtherClasses) and model.folder in shipped_models().values() else str(error)


def _source(folder: Path, card: Card) -> Path | None:
    """The first that suits the model: --data, which is the owner's, and then the public set that was fetched.

    A distilled model keeps to its own samples, since they are filed under its teacher's answers, as its table is.
    """
    if picture_path(folder, SAMPLES).is_file() and _report(folder, _stamp(folder / REPORT), (), ()).distillation:
        return None
    given = settings().data
    paths = [given if given and access.is_owner() else None, downloaded() if card.dataset == "cub" else None]
    for path in filter(None, paths):
        if isinstance(_opened(path, folder, card.weights_sha256, card), Dataset):
            return path
    return None


def _every_model() -> dict[str, Path]:
    """The shipped, those given with --model, and the library."""
    folders, given = access.public_models() | shipped_models(), settings()
    for folder in (*given.models, *(folder.resolve() for folder in library.kept().values())):
        key = re.sub(r"[^\w.]+", "-", given.classifiers[folder]["name"]) if folder in given.classifiers else folder.name
        while (folder / CARD).is_file() and folders.setdefault(key, folder) != folder:
            key += "-2"
    return folders


def _folder(key: str) -> Path:
    """A thread without a page works for a page that has been let in."""
    has_page = get_script_run_ctx(suppress_warning=True) is not None
    if folder := access.public_models().get(key) or (available() if has_page else _every_model()).get(key):
        return folder
    raise CheckpointError(f"The model {key} is no longer available. Reload the page to choose another.")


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
    return in_turn(lambda: _wrapped(folder) if folder in settings().classifiers else partwise.load(folder))


def _wrapped(folder: Path) -> "Model":
    """What is imported comes from the server's command line alone, and never from a file."""
    from partwise.classifier import Classifier
    from partwise.explain.wrapped import WrappedModel

    given = settings().classifiers[folder]
    return WrappedModel(Classifier(given["name"], given["classes"]), partwise.load(given["parts"]), read_card(folder))


@st.cache_resource(show_spinner=False, max_entries=2 * LOADED)
def _report(folder: Path, stamp: Stamp, original: tuple[str, ...], renamed: tuple[str, ...]) -> Report:
    stored = read_report(folder)
    return stored.model_copy(update={"warnings": [in_new_names(text, original, renamed) for text in stored.warnings]})


@st.cache_resource(show_spinner="Opening the data set…", max_entries=4 * LOADED)
def _opened(data: Path, folder: Path, weights_sha256: str, _card: Card) -> Dataset | DataError:
    """Or why it does not suit the model.

    A data set that is mostly of other classes is another model's, though a name may be the same. It serves only a
    model that was trained on some of it, and keeps no photos of its own.
    """
    try:
        found = open_as_trained(data, folder, _card)
    except DataError as error:
        return error.with_traceback(None)  # whose frames hold the whole data set
    known = {sample.label for split in SPLITS for sample in found.split(split)}
    if len(found.unknown) >= max(len(known), 1) and (not found.train or _samples(folder, weights_sha256, _card)):
        return OtherClasses(
            f"{data} is mostly of classes that this model does not know: {some_of(list(found.unknown))}."
        )
    return found if found.test else DataError(f"{data} holds no test images for this model.")


@st.cache_resource(show_spinner=False, max_entries=LOADED)
def _samples(folder: Path, weights_sha256: str, _card: Card) -> Dataset | None:
    return read_samples(folder, _card)
