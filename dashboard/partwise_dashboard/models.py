"""One copy of each model and data set, shared by every visitor."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import streamlit as st

import partwise
from partwise.checkpoint.card import read_card
from partwise.data import DataError, Dataset, Kind, open_dataset
from partwise.disk.folders import shipped_models
from partwise.evaluation.report import Report, read_report
from partwise_dashboard.settings import settings

if TYPE_CHECKING:
    from partwise import Model

Result = TypeVar("Result")

_worker = ThreadPoolExecutor(1)


def available() -> dict[str, Path]:
    """Each model's folder, under the key that links use."""
    folders = shipped_models()
    for folder in settings().models:
        key = folder.name
        while folders.setdefault(key, folder) != folder:
            key += "-2"
    return folders


@st.cache_resource(show_spinner="Loading the model. The very first start also downloads its backbone…")
def load(key: str) -> "Model":
    from partwise.runtime import hardware

    hardware.keep_freed_memory(128)
    return in_turn(lambda: partwise.load(available()[key]))


@st.cache_resource(show_spinner=False)
def report(key: str) -> Report:
    return read_report(available()[key])


@st.cache_resource(show_spinner=False)
def title(key: str) -> str:
    return read_card(available()[key]).title


def in_turn(work: Callable[[], Result]) -> Result:
    """Heavy work runs on one thread, so a crowd costs the memory of one visitor, and each gets every core."""
    return _worker.submit(work).result()


def dataset(model: "Model") -> Dataset | None:
    """The data set given with --data, if it is the one that this model knows."""
    found = _open(model.card.dataset, model.card.recipe.seed)
    return found if found is not None and found.classes == model.card.classes else None


@st.cache_resource(show_spinner="Opening the data set…")
def _open(kind: Kind, seed: int) -> Dataset | None:
    folder = settings().data
    try:
        return open_dataset(folder, kind, seed) if folder else None
    except DataError:
        return None
