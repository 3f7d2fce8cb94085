"""Training photos that have been read, to set beside a visitor's. Every visitor shares them.

A class is read when it is first asked for, in the background, one photo a turn.
"""

import logging
import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from partwise import Model
from partwise.data import Sample
from partwise.errors import PartwiseError
from partwise.explain.evidence import UNREAD
from partwise.explain.neighbours import candidates
from partwise_dashboard.server import models, turns
from partwise_dashboard.session.photos import Reading

KEPT = 40  # classes
QUEUED = 6  # past this many waiting classes, the oldest request is dropped; a page that still wants it asks again

log = logging.getLogger(__name__)
_reader = ThreadPoolExecutor(1)
_classes: OrderedDict[tuple[object, ...], Future[list[Reading]]] = OrderedDict()
_lock = threading.Lock()


def at_hand(model: Model) -> bool:
    dataset = models.dataset(model)
    return dataset is not None and bool(dataset.train)


def of_class(model: Model, label: int) -> list[Reading] | None:
    """None until they have been read."""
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
        return Reading.of(replace(model.look(image, model.subjects(image)[0]), pixels=UNREAD))  # never read again

    readings = []
    for sample in samples:
        try:
            readings.append(turns.in_turn(partial(look, sample)))
        except PartwiseError as error:
            log.info("%s is left out of the nearest crops: %s", sample.name, error)
    return readings
