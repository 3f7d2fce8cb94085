"""The per-image table that Gallery reads, joined with the test photos that this server has."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import streamlit as st

from partwise.checkpoint.folder import IMAGE_TABLE
from partwise.data import Sample
from partwise.evaluation.image_table import NOT_FOUND, ImageTable, Verdicts, best_match, read_table, table_paths
from partwise.evaluation.pairing import Pairing, pair
from partwise.evaluation.report import Report
from partwise.evaluation.wording import AGAINST_LABELS, Wording, wording
from partwise_dashboard.server import access, models
from partwise_dashboard.session import examples
from partwise_dashboard.session.state import View

Tables = tuple[tuple[Path, int], ...]  # each file, and when it was written


class Results(NamedTuple):
    table: Verdicts  # an `ImageTable`, unless the model has only its report
    photos: list[str | None]  # each row's key among the test photos, if it is there
    unlisted: int  # test photos with no row
    words: Wording


def results(model_key: str) -> Results:
    """It follows the disk, so a table that is made while the server runs is used at once."""
    tables, data_key = _tables(model_key), models.data_key(model_key)
    tabled = _results(model_key, data_key, tables)
    if tables and tables[0][0].name == IMAGE_TABLE:
        return tabled
    reported = _results(model_key, data_key, ())  # an early model's report may know more of these images
    return tabled if tabled.unlisted <= reported.unlisted else reported


def paired(view: View) -> tuple[Results, Pairing] | None:
    """From the tables of the view's two models that share most images, if any do. The results are the first one's."""
    if view.versus is None or view.versus not in models.available():
        return None
    best = _best_pairing(view.key, _labelled_tables(view.key), view.versus, _labelled_tables(view.versus))
    return best and (_results(view.key, models.data_key(view.key), best[0]), best[1])


def _tables(model_key: str) -> Tables:
    """Those that `partwise evaluate` made tell of the owner's data, so others get only the model's own."""
    folder, is_owner = models.available()[model_key], access.is_owner()
    paths = [path for path in table_paths(folder, models.card(model_key)) if is_owner or path.parent == folder]
    return tuple((path, path.stat().st_mtime_ns) for path in paths)


def _labelled_tables(model_key: str) -> Tables:
    return tuple(table for table in _tables(model_key) if _wording(model_key, table[0]) is AGAINST_LABELS)


def _wording(model_key: str, table: Path) -> Wording:
    """`partwise evaluate` measures even a distilled model against labels."""
    return wording(models.report(model_key)) if table.name == IMAGE_TABLE else AGAINST_LABELS


def _read(model_key: str, tables: Tables) -> dict[ImageTable, tuple[Path, int]]:
    card = models.card(model_key)
    return {table: file for file in tables if (table := read_table(file[0], card))}


@st.cache_resource(show_spinner=False, max_entries=models.LOADED)
def _best_pairing(first: str, ours: Tables, second: str, theirs: Tables) -> tuple[Tables, Pairing] | None:
    cards, read = (models.card(first), models.card(second)), _read(first, ours)
    pairings = [
        ((read[one],), pair(one, cards[0], other, cards[1]))
        for one, other in itertools.product(read, _read(second, theirs))
    ]
    return max((each for each in pairings if len(each[1].rows)), key=lambda each: len(each[1].rows), default=None)


@st.cache_resource(show_spinner="Finding the table's images…", max_entries=models.LOADED)
def _results(model_key: str, data_key: object, tables: Tables) -> Results:
    images, read = examples.test_images(model_key), _read(model_key, tables)
    if (match := best_match(read, list(images.values()))) is None:
        return _from_report(images, models.report(model_key))
    keys, (table, found) = list(images), match
    photos = [None if index == NOT_FOUND else keys[index] for index in found]
    return Results(table, photos, len(keys) - int((found != NOT_FOUND).sum()), _wording(model_key, read[table][0]))


def _from_report(images: Mapping[str, Sample], report: Report) -> Results:
    """A report knows its images by name alone."""
    known = {key: sample for key, sample in images.items() if key in report.predictions}
    true, verdict = [sample.label for sample in known.values()], [report.predictions[key] for key in known]
    verdicts = Verdicts(tuple(sample.name for sample in known.values()), np.array(true, int), np.array(verdict, int))
    return Results(verdicts, list(known), len(images) - len(known), wording(report))
