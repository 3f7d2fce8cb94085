"""Photos to choose from: the shipped samples, and those test photos that the visitor may see."""

import tomllib
from collections.abc import Hashable, Mapping
from functools import cache
from pathlib import Path

import streamlit as st
from PIL import ImageOps

from partwise.data import Sample
from partwise.evaluation.report import image_key
from partwise.evaluation.wording import AGAINST_LABELS, wording
from partwise.images import data_url, load_photo
from partwise_dashboard.server import models
from partwise_dashboard.session import photos
from partwise_dashboard.session.photos import Photo

FOLDER = Path(__file__).parents[1] / "samples"
GROUPS = {"cub": "birds", "fer": "faces"}
FROM_DATA = 5  # samples for a model of someone's own images
THUMBNAIL = 80  # pixels


def offered(model_key: str) -> dict[str, tuple[str, str]]:
    """Each sample's title and thumbnail, by the key that links use."""
    return _offered(model_key, models.data_key(model_key))


def test_images(model_key: str) -> Mapping[str, Sample]:
    return _test_images(model_key, models.data_key(model_key))


def photo(model_key: str, key: str) -> Photo:
    return _photo(model_key, models.data_key(model_key), key)


@st.cache_resource(show_spinner=False, max_entries=models.LOADED)
def _offered(model_key: str, data_key: Hashable) -> dict[str, tuple[str, str]]:
    credits = _credits(models.card(model_key).dataset)
    shown = {key: (entry["title"], load_photo(Path(entry["file"]), 2 * THUMBNAIL)) for key, entry in credits.items()}
    if not shown:
        tests, labels = list(test_images(model_key).items()), models.card(model_key).labels
        some = tests[:: len(tests) // FROM_DATA + 1]
        shown = {key: (labels[sample.label], sample.image(2 * THUMBNAIL)) for key, sample in some}
    return {key: (title, data_url(ImageOps.fit(image, (THUMBNAIL,) * 2))) for key, (title, image) in shown.items()}


@st.cache_resource(show_spinner=False, max_entries=models.LOADED)
def _test_images(model_key: str, data_key: Hashable) -> Mapping[str, Sample]:
    dataset = models.dataset(models.load(model_key))
    return {image_key(sample.name): sample for sample in dataset.test} if dataset else {}


@st.cache_resource(show_spinner=False, max_entries=500)
def _photo(model_key: str, data_key: Hashable, key: str) -> Photo:
    model = models.load(model_key)
    if entry := _credits(model.card.dataset).get(key):
        credit = f"Photo: {entry['author']}, {entry['licence']}. {entry.get('changes', '')}".strip()
        links = {"Source": entry["source"], "Licence": entry.get("licence_url", "")}
        links = {name: url for name, url in links.items() if url.startswith("https://")}
        return photos.read(model, key, entry["title"], Path(entry["file"]), credit, links)
    sample = test_images(model_key)[key]
    words = AGAINST_LABELS if model.card.wrapped else wording(models.report(model_key))
    credit = f"A test photo, {words.labelled} {model.card.labels[sample.label]}."
    source = sample.source if isinstance(sample.source, Path) else sample.image()
    return photos.read(model, key, sample.name, source, credit)


@cache
def _credits(dataset: str) -> dict[str, dict[str, str]]:
    group = GROUPS.get(dataset, "")
    entries = tomllib.loads((FOLDER / "credits.toml").read_text(encoding="utf-8")).get(group, [])
    return {Path(entry["file"]).stem: entry | {"file": str(FOLDER / group / entry["file"])} for entry in entries}
