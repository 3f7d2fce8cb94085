"""The per-image table that Gallery reads, joined with the test images that this server has."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import streamlit as st

from partwise.checkpoint.card import Card
from partwise.checkpoint.folder import IMAGE_TABLE
from partwise.data import Sample
from partwise.evaluation.matching import NOT_FOUND, best_match
from partwise.evaluation.pairing import Pairing, pair
from partwise.evaluation.stored import table_paths
from partwise.evaluation.table import ImageTable, Verdicts, read_table
from partwise_dashboard import access, examples, models
from partwise_dashboard.state import View

Tables = tuple[tuple[Path, int], ...]  # each file, and when it was written


class Results(NamedTuple):
    table: Verdicts  # an `ImageTable`, unless the model has only its report
    photos: list[str | None]  # each row's key among the test images, if it is there
    unlisted: int  # test images with no row

    @property
    def found(self) -> int:
        return sum(photo is not None for photo in self.photos)


def results(model_key: str) -> Results:
    """It follows the disk, so a table that is made while the server runs is used at once."""
    return _results(model_key, models.data_key(model_key), _tables(model_key), models.card(model_key))


def pairing(view: View) -> Pairing | None:
    """Of the rows of `results` with the second model's table that shares most of them, if any does."""
    ours = results(view.key).table
    if view.versus is None or view.versus not in models.available() or not isinstance(ours, ImageTable):
        return None
    card = models.card(view.versus)
    theirs = filter(None, (read_table(path, card) for path, _ in _tables(view.versus)))
    pairings = (pair(ours, view.model.card, table, card) for table in theirs)
    return max((one for one in pairings if len(one.rows)), key=lambda one: len(one.rows), default=None)


def _tables(model_key: str) -> Tables:
    """Those that `partwise evaluate` made tell of the owner's data, so others get only the model's own."""
    folder, is_owner = models.available()[model_key], access.is_owner()
    paths = [path for path in table_paths(folder, models.card(model_key)) if is_owner or path.parent == folder]
    return tuple((path, path.stat().st_mtime_ns) for path in paths)


@st.cache_resource(show_spinner="Finding the table's images…", max_entries=models.LOADED)
def _results(model_key: str, data_key: object, tables: Tables, _card: Card) -> Results:
    images = examples.test_images(model_key)
    reported = _from_report(images, models.report(model_key).predictions)
    match = best_match(filter(None, (read_table(path, _card) for path, _ in tables)), list(images.values()))
    if match is None:
        return reported
    keys, (table, found) = list(images), match
    photos = [None if index == NOT_FOUND else keys[index] for index in found]
    tabled = Results(table, photos, len(keys) - int((found != NOT_FOUND).sum()))
    return tabled if tables[0][0].name == IMAGE_TABLE or tabled.found >= reported.found else reported


def _from_report(images: Mapping[str, Sample], predictions: Mapping[str, int]) -> Results:
    """A report knows its images by name alone."""
    known = {key: sample for key, sample in images.items() if key in predictions}
    true, verdict = [sample.label for sample in known.values()], [predictions[key] for key in known]
    verdicts = Verdicts(tuple(sample.name for sample in known.values()), np.array(true, int), np.array(verdict, int))
    return Results(verdicts, list(known), len(images) - len(known))
