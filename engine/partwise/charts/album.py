"""The pictures of one photo on an HTML page, each stored once however often it is shown.

A picture is given as a value for CSS's `background-image`. It works on a page that has the album's `style`.
"""

import hashlib
from collections.abc import Container
from functools import cached_property

import numpy as np
from PIL import Image

from partwise.charts import pictures
from partwise.explain.evidence import Evidence
from partwise.explain.explanation import Explanation
from partwise.explain.overlay import dimmed, painted
from partwise.images import Enlarge, data_url, encode

SIDE = 840  # pixels
QUALITY = 72


class Album:
    def __init__(self, evidence: Evidence, enlarge: Enlarge | None = None) -> None:
        self._evidence, self._enlarge = evidence, enlarge
        self._concepts = set(range(len(evidence.present)))
        self._urls: dict[str, str] = {}
        self._layers: dict[tuple[int, bool], str] = {}

    def style(self, selector: str) -> str:
        """CSS with the pictures that were asked for so far, for the element that holds them."""
        return f"{selector} {{ {' '.join(f'{name}: url({url});' for name, url in self._urls.items())} }}"

    @cached_property
    def photo(self) -> str:
        return self._add(self._photo)

    @cached_property
    def cutouts(self) -> list[str]:
        return [self._add(pictures.cutout(self._evidence, concept)) for concept in sorted(self._concepts)]

    def spot(self, patches: np.ndarray) -> str:
        return self._add(pictures.spot(self._evidence, patches))

    def partition(self, explanation: Explanation, striped: Container[int] = ()) -> str:
        """A layer for each part that is on, over the dimmed photo. So no set of parts needs a picture of its own."""
        if explanation.evidence is not self._evidence:  # it was repainted
            return self._add(pictures.overlay(explanation, SIDE, self._enlarge, striped))
        parts = [self._layer(k, k in striped) for k, is_on in enumerate(explanation.kept) if is_on]
        return ", ".join([*parts, self._ground])

    @property
    def aspect(self) -> float:
        """Of `photo` and `partition`."""
        return round(self._photo.width / self._photo.height, 3)

    @cached_property
    def subject(self) -> tuple[float, ...]:
        """The box around the parts, as shares of those pictures: left, top, right and bottom."""
        box = self._alone(self._concepts).getbbox() or (0, 0, *self._photo.size)
        return tuple(round(edge / length, 3) for edge, length in zip(box, self._photo.size * 2, strict=True))

    @cached_property
    def _photo(self) -> Image.Image:
        return pictures.unpainted(self._evidence, SIDE, self._enlarge)

    @cached_property
    def _ground(self) -> str:
        return self._add(dimmed(self._photo))

    def _alone(self, concepts: set[int], striped: Container[int] = ()) -> Image.Image:
        """Outlined, with all the rest transparent."""
        window, clear = pictures.window(self._evidence), Image.new("RGBA", self._photo.size)
        return painted(self._evidence, self._photo, window, self._concepts - concepts, striped, ground=clear)

    def _layer(self, concept: int, striped: bool) -> str:
        if (concept, striped) not in self._layers:
            self._layers[concept, striped] = self._add(self._alone({concept}, [concept] * striped))
        return self._layers[concept, striped]

    def _add(self, picture: Image.Image) -> str:
        file = encode(picture, "WEBP", QUALITY, method=3)
        name = "--pw-" + hashlib.sha256(file).hexdigest()[:10]
        self._urls[name] = data_url(file, "webp")
        return f"var({name})"
