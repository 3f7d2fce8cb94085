"""What the verdict's class and the rival's look like: training photos, the nearest crops, and traits in words."""

import html
import logging
import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import streamlit as st

from partwise import Model
from partwise.charts import pictures
from partwise.charts.theme import concept_colour
from partwise.data import Sample
from partwise.errors import PartwiseError
from partwise.evaluation.report import Report
from partwise.evaluation.traits import Difference, differences
from partwise.explain.evidence import UNREAD
from partwise.explain.neighbours import CANDIDATES, candidates, nearest
from partwise_dashboard.server import models, turns
from partwise_dashboard.session.photos import Reading
from partwise_dashboard.session.state import View
from partwise_dashboard.views import answer
from partwise_dashboard.views.pickers import Explained
from partwise_dashboard.widgets import blocks

TYPICAL = 4  # photos of the verdict's class
PARTS = 2  # that are set beside training crops
CROPS = 2  # of each class, for each part
SIDE = 300  # pixels
KEPT = 40  # classes whose training photos have been read
QUEUED = 6  # past this many waiting classes, the oldest request is dropped; a page that still wants it asks again

log = logging.getLogger(__name__)
_reader = ThreadPoolExecutor(1)
_classes: OrderedDict[tuple[object, ...], Future[list[Reading]]] = OrderedDict()
_lock = threading.Lock()


def typical(view: View, label: int) -> None:
    """Only a look at the class itself shows up a sure verdict on something that the model does not know."""
    if (dataset := models.dataset(view.model)) is None:
        return
    title, images = html.escape(f"Training photos of {view.model.card.labels[label]}"), ""
    for sample in candidates(dataset, label)[:TYPICAL]:
        with suppress(PartwiseError):  # it has gone, or been damaged, since training
            url = blocks.drawn((models.data_key(view.key), "typical", sample.name), partial(sample.image, SIDE))
            images += f'<img src="{url}" alt="{title}">'
    if images:
        st.html(f'<figure class="strip"><figcaption>{title}</figcaption><div>{images}</div></figure>')


def show(view: View, shown: Explained, report: Report) -> None:
    """The part that decided, and then the one that disagreed most, or else the next."""
    model, story = view.model, shown.story
    classes = (shown.explanation.index, shown.rival)
    parts = dict.fromkeys(part for part in [*story.heard[:1], *story.dissenters, *story.heard] if not part.lacking)
    concepts = [story.concepts.index(concept) for concept in parts][:PARTS]
    if concepts and (dataset := models.dataset(model)) and dataset.train:
        blocks.question(
            "Which training photos do these parts look like?",
            f"The nearest of up to {CANDIDATES} training photos of each class, in what that part's expert is given.",
        )
        if _are_read(model, classes):
            st.html(_crop_table(view, shown, classes, concepts))
        else:
            _wait_for(model, classes)
    if (traits := report.traits) and (found := differences(traits, *classes)):
        blocks.question("How do the two species differ?")
        st.html(_trait_table(model, classes, found))
        blocks.note(
            "The share of each species' photos in which the people who labelled CUB noted the trait. "
            "These are facts about the species, and not what the model saw."
        )


def _are_read(model: Model, classes: tuple[int, int]) -> bool:
    return None not in [_readings(model, label) for label in classes]


@st.fragment(run_every=1.5)
def _wait_for(model: Model, classes: tuple[int, int]) -> None:
    if _are_read(model, classes):
        st.rerun()
    blocks.note("Looking through the training photos for the most similar parts…")


def _crop_table(view: View, shown: Explained, classes: tuple[int, int], concepts: list[int]) -> str:
    card, rows = view.model.card, []
    for concept in concepts:
        own = f'<img src="{answer.cutout(shown, concept)}" alt="" style="border-color: {concept_colour(concept)}">'
        cells = "".join(f"<td>{_crops(view, shown, label, concept)}</td>" for label in classes)
        rows.append(f'<tr><th scope="row">{own}{html.escape(card.concepts[concept])}</th>{cells}</tr>')
    return _table("likeness", ["This photo", *(card.labels[label] for label in classes)], rows)


def _crops(view: View, shown: Explained, label: int, concept: int) -> str:
    model, data = view.model, models.data_key(view.key)
    readings = _readings(model, label) or []
    others = [reading.evidence for reading in readings]
    alt = html.escape(f"The {model.card.concepts[concept]} in a training photo of {model.card.labels[label]}")
    tags = []
    for index in nearest(model.network.head.experts, shown.explanation.evidence, concept, others)[:CROPS]:
        draw = partial(pictures.cutout, readings[index].unpacked(), concept, SIDE)
        tags.append(f'<img src="{blocks.drawn((data, "training", label, index, concept), draw)}" alt="{alt}">')
    return f'<div class="crops">{"".join(tags)}</div>' if tags else "–"


def _trait_table(model: Model, classes: tuple[int, int], found: list[Difference]) -> str:
    rows = []
    for text, both in found:
        cells = "".join(f"<td>{f'<b>{each}%</b>' if each == max(both) else f'{each}%'}</td>" for each in both)
        rows.append(f'<tr><th scope="row">{html.escape(text)}</th>{cells}</tr>')
    return _table("traits", ["", *(model.card.labels[label] for label in classes)], rows)


def _table(kind: str, headings: list[str], rows: list[str]) -> str:
    head = "".join(f"<th>{html.escape(text)}</th>" for text in headings)
    return f'<table class="contrast {kind}"><thead><tr>{head}</tr></thead><tbody>{"".join(rows)}</tbody></table>'


def _readings(model: Model, label: int) -> list[Reading] | None:
    """A class's training photos, or None until they have been read: in the background, once for all visitors."""
    key, dataset = (model.fingerprint, models.data_path(model), label), models.dataset(model)
    with _lock:
        if key not in _classes:
            _classes[key] = _reader.submit(_read, model, candidates(dataset, label) if dataset else [])
        _classes.move_to_end(key)
        wanted = _classes[key]
        waiting = [other for other, work in _classes.items() if not work.done() and not work.running()]
        for old in {*waiting[:-QUEUED], *list(_classes)[:-KEPT]}:
            _classes.pop(old).cancel()
    return wanted.result() if wanted.done() and not wanted.cancelled() else None


def _read(model: Model, samples: Sequence[Sample]) -> list[Reading]:
    def look(sample: Sample) -> Reading:
        image = sample.image()
        evidence = model.look(image, model.find(image).subjects[0])
        return Reading.of(replace(evidence, pixels=UNREAD))  # never read again

    readings = []
    for sample in samples:
        try:
            readings.append(turns.in_turn(partial(look, sample)))
        except PartwiseError as error:
            log.info("%s is left out of the nearest crops: %s", sample.name, error)
    return readings
