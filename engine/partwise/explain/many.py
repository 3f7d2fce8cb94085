"""Explaining many photos, of which any may fail."""

import dataclasses
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar, overload

import numpy as np
import torch
from PIL import Image

from partwise.checkpoint.card import Card
from partwise.errors import PartwiseError
from partwise.explain import table
from partwise.explain.evidence import UNREAD
from partwise.explain.explanation import Explanation
from partwise.explain.listing import Named, Photos, list_photos
from partwise.images import Photo, PhotoError, encode, reusable
from partwise.runtime import hardware

if TYPE_CHECKING:
    from pandas import DataFrame

Result = TypeVar("Result")

KEPT_WHOLE = 100  # explanations; the pictures of later ones are held as files, which take far less memory


def attempt_each(
    work: Callable[[Photo], Result], photos: Iterable[Named]
) -> Iterator[tuple[str, Result | PartwiseError]]:
    """Each photo's name with its result or its fault, in order. The photos share out the cores."""

    def attempt(named: Named) -> tuple[str, Result | PartwiseError]:
        try:
            return named.name, named.photo if isinstance(named.photo, PhotoError) else work(named.photo)
        except PartwiseError as error:
            return named.name, error

    is_alone = isinstance(photos, Sequence) and len(photos) == 1
    return map(attempt, photos) if is_alone else hardware.on_every_core(attempt, map(_detached, photos))


def _detached(named: Named) -> Named:
    """A generator may close a file as soon as it is asked for the next, so each is read in its turn."""
    try:
        return named if isinstance(named.photo, PhotoError) else Named(named.name, reusable(named.photo))
    except PhotoError as error:
        return Named(named.name, error)


class Explanations(Sequence[Explanation]):
    """What `Model.explain_many` returns: one for each photo that could be explained, in order."""

    def __init__(self, card: Card, explain: Callable[[Photo], Explanation], photos: Photos) -> None:
        self.images: list[str] = []  # the name of each explanation's photo
        self.failures: list[tuple[str, str]] = []  # each one's name and cause
        self._card = card
        self._rows: list[table.Row] = []
        self._kept: list[Explanation | _Packed] = []
        for name, result in attempt_each(explain, list_photos(photos)):
            if isinstance(result, PartwiseError):
                self.failures.append((name, str(result)))
                self._rows.append(table.record(card, name, str(result)))
            else:
                self.images.append(name)
                self._rows.append(table.record(card, name, result))
                self._kept.append(result if len(self._kept) < KEPT_WHOLE else _Packed(result))
        if isinstance(photos, str | os.PathLike) and [name for name, _ in self.failures] == [os.fsdecode(photos)]:
            raise PhotoError(": ".join(self.failures[0]))  # a mistyped folder must not pass for an empty result

    def __len__(self) -> int:
        return len(self._kept)

    @overload
    def __getitem__(self, index: int) -> Explanation: ...
    @overload
    def __getitem__(self, index: slice) -> list[Explanation]: ...
    def __getitem__(self, index: int | slice) -> Explanation | list[Explanation]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        kept = self._kept[index]
        return kept.unpacked() if isinstance(kept, _Packed) else kept

    def to_frame(self) -> "DataFrame":
        """The columns of `partwise explain --csv`, with a row for every photo, failed or not."""
        import pandas

        frame = pandas.DataFrame(self._rows, columns=table.columns(self._card))
        numbers = ["probability", *table.concept_columns(self._card, (*table.MEASURES, "margin")), "lead"]
        return frame.astype(dict.fromkeys(numbers, float) | {"unfamiliar": "boolean"})

    def __repr__(self) -> str:
        return f"<{len(self):,} explanations, {len(self.failures):,} failures>"

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=10, na_rep="", float_format="{:.2f}".format, show_dimensions=True)


class _Packed:
    """An explanation whose pictures are files. The crop that the model reads loses nothing, so no number changes."""

    def __init__(self, explanation: Explanation) -> None:
        evidence, blank = explanation.evidence, Image.new("RGB", (1, 1))
        self.model, self.hidden = explanation.model, explanation.hidden
        pixels = Image.fromarray(evidence.pixels.permute(1, 2, 0).numpy())
        self.files = encode(evidence.photo), encode(evidence.seen), encode(pixels, "PNG")
        self.evidence = dataclasses.replace(evidence, photo=blank, seen=blank, pixels=UNREAD)

    def unpacked(self) -> Explanation:
        photo, seen, crop = (Image.open(io.BytesIO(file)) for file in self.files)
        pixels = torch.from_numpy(np.array(crop)).permute(2, 0, 1)
        evidence = dataclasses.replace(self.evidence, photo=photo, seen=seen, pixels=pixels)
        return Explanation(self.model, evidence, self.hidden)
