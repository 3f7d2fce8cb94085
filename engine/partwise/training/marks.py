"""Marks: stickers, stamps, rulers and captions that recur in one class. So does a wing bar, which is why we ask."""

from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from partwise.charts.sheet import captioned_rows
from partwise.errors import PartwiseError
from partwise.evaluation.report import Shortcut
from partwise.evaluation.shortcuts import LONGEST
from partwise.features.tables import labels_of
from partwise.model.partition import marked
from partwise.training.foreground import border, ridge
from partwise.training.recurrence import Recurrence

Answer = Collection[int] | Literal["all"]  # the numbers of the marks that the user wants ignored

MOST = 3  # marks that a user is asked about
SHOWN, EXAMPLES = 6, 16
OFTEN = 0.7  # the quantile over a class's photos, so a mark must be in some three of ten
STANDS_OUT = 0.22  # how far its score lies above that of three quarters of its photo
ALIKE, RELATED = 0.85, 0.35  # cosines to its usual token: of its best token in a photo, and of any of its tokens
LARGEST, LARGEST_ON_THE_BORDER = 0.2, 0.1  # of a photo. A frame is a shortcut of another kind.
SHARE_OF_SUBJECT = 0.5  # what covers more is the subject
MISTAKEN = 0.002  # the share of other tokens that its test fires on,
THRESHOLDS = 0.2, 0.5  # if that lies so far along the way from them to the mark's
ROUNDS, OTHERS = 3, 60  # in which its test is fitted, and photos of the other classes that show what it is not
FLAT = 0.65  # of a drawing's neighbouring pixels
SQUARE, SAME_PIXELS = 10, 4.0  # a pasted mark has a square of this side, within so many grey levels


class Mark(NamedTuple):
    label: int
    test: Tensor  # (width + 1,): a weight and a bias on tokens
    examples: list[tuple[Image.Image, np.ndarray]]  # photos, with the mark's tokens in each
    pasted: bool = False  # whether it has the very same pixels in every photo
    ignored: bool = False
    was_hidden: bool = False  # by the model whose concepts are kept

    @property
    def crops(self) -> list[Image.Image]:
        return [_crop(photo, places) for photo, places in self.examples]

    def stuck_on(self, photo: Image.Image, example: int) -> Image.Image:
        """A copy of the photo, with the mark where that example has it."""
        source, places = self.examples[example % len(self.examples)]
        mask = Image.fromarray(places).resize(photo.size, Image.Resampling.NEAREST)
        return Image.composite(source.resize(photo.size), photo, mask)

    def shortcut(self, number: int, labels: Sequence[str]) -> Shortcut:
        sentence = f"Mark {number} recurs in the photos of {labels[self.label]}, and hardly in the others. "
        if self.ignored:
            sentence += "It is plainly pasted on, so the model" if self.pasted else "As you asked, the model"
            sentence += " never reads it."
        else:
            sentence += "Is it part of the subject? If not, the model may be cheating by it, and should ignore it."
        return Shortcut(kind="mark", sentence=sentence, number=number, mended=self.ignored)


def find_marks(found: Recurrence, subjects: Tensor) -> list[Mark]:
    """The plainest first. subjects: (photos, rows, columns)."""
    labels, scores = labels_of(found.samples), found.score
    marks: list[Mark] = []
    remaining = labels.unique().tolist()
    while remaining and len(marks) < MOST:
        label = max(remaining, key=lambda label: float(_prominence(scores[labels == label])))
        if _prominence(scores[labels == label]) < STANDS_OUT:
            break
        if mark := _mark(found, scores, labels == label, subjects):
            marks.append(mark)
            scores = scores.masked_fill(marked(found.tokens, mark.test[None]), 0)
        else:
            remaining.remove(label)
    return marks


def answered(marks: Sequence[Mark], answer: Answer, found: Recurrence | None, kept: Tensor | None) -> list[Mark]:
    """A mark is ignored if it is pasted on, if the user says so, or if one of the `kept` tests hides it already."""
    if answer != "all" and (unknown := set(answer) - set(range(1, len(marks) + 1))):
        raise PartwiseError(f"There is no mark {min(unknown)} to ignore: training found {len(marks) or 'none'}.")

    def is_hidden(mark: Mark) -> bool:
        if kept is None or found is None:
            return False
        return bool(marked(found.tokens, kept)[_response(found.tokens, mark.test) > 0].float().mean() > 0.5)

    marks = [mark._replace(was_hidden=is_hidden(mark)) for mark in marks]
    return [
        mark._replace(ignored=mark.pasted or mark.was_hidden or answer == "all" or number in answer)
        for number, mark in enumerate(marks, start=1)
    ]


def mark_sheet(marks: Sequence[Mark], labels: Sequence[str]) -> bytes:
    rows = {f"Mark {n}, in {labels[mark.label]}": mark.crops[:SHOWN] for n, mark in enumerate(marks, start=1)}
    return captioned_rows(rows)


def _prominence(scores: Tensor) -> Tensor:
    flat = scores.flatten(1)
    return (flat.amax(dim=1) - flat.quantile(0.75, dim=1)).quantile(OFTEN)


def _response(tokens: Tensor, test: Tensor) -> Tensor:
    return tokens @ test[:-1] + test[-1]


def _mark(found: Recurrence, scores: Tensor, in_class: Tensor, subjects: Tensor) -> Mark | None:
    """Whatever scores highest in a class, if that is one small thing."""
    tokens, scores = found.tokens[in_class], scores[in_class]
    unit, (peaks, places) = F.normalize(tokens, dim=-1), scores.flatten(1).max(dim=1)
    best = unit.flatten(1, 2)[torch.arange(len(places)), places][peaks >= peaks.quantile(OFTEN)]
    likeness = unit @ F.normalize(best.mean(dim=0), dim=0)
    on_it = (scores > (peaks.quantile(OFTEN) + scores.quantile(0.75)) / 2) & (likeness > RELATED)
    if likeness.amax(dim=(1, 2)).quantile(OFTEN) < ALIKE or not on_it.any():
        return None

    elsewhere = found.tokens[~in_class][:OTHERS].flatten(0, 2)
    for _ in range(ROUNDS):  # each finds more of it, such as letters that lie on the subject
        test = _fitted(tokens[on_it], torch.cat([tokens[~_grown(on_it)], elsewhere]))
        on_it = on_it | (_grown(on_it) & (_response(tokens, test) > 0))

    response = _response(tokens, test)
    fires = (response > 0)[showing := on_it.any(dim=2).any(dim=1)]
    is_frame = fires[:, border(len(fires[0]))].sum() > 0.8 * fires.sum()
    is_subject = (fires & subjects[in_class][showing]).sum() > SHARE_OF_SUBJECT * subjects[in_class][showing].sum()
    if is_subject or fires.float().mean() > (LARGEST_ON_THE_BORDER if is_frame else LARGEST):
        return None
    own, others = ([s for s, inside in zip(found.samples, in_class, strict=True) if inside == side] for side in (1, 0))
    plainest = response.amax(dim=(1, 2)).argsort(descending=True)[: min(int(showing.sum()), EXAMPLES)].tolist()
    examples = [
        (own[row].image(LONGEST), (response[row] >= response[row].max().clamp(max=0)).numpy()) for row in plainest
    ]
    mark, (photo, its_places) = Mark(own[0].label, test, examples), examples[0]
    if _is_drawn(photo, subjects[in_class][plainest[0]].numpy() & ~its_places):
        return mark
    return mark._replace(pasted=_is_pasted(mark.crops, [sample.image(LONGEST) for sample in others[:SHOWN]]))


def _fitted(on_it: Tensor, others: Tensor) -> Tensor:
    weight, _ = ridge(torch.cat([on_it, others]), torch.arange(len(on_it) + len(others)) < len(on_it))
    low, high = (others @ weight).mean(), (on_it @ weight).mean()
    threshold = (others @ weight).quantile(1 - MISTAKEN).clamp(*(low.lerp(high, way) for way in THRESHOLDS))
    return torch.cat([weight, -threshold[None]])


def _grown(places: Tensor) -> Tensor:
    return F.max_pool2d(places.float(), 3, stride=1, padding=1) > 0


def _crop(photo: Image.Image, places: np.ndarray) -> Image.Image:
    """Around the largest piece of the mark."""
    from scipy import ndimage

    regions, _ = ndimage.label(ndimage.binary_dilation(places))
    rows, columns = ndimage.find_objects(regions)[np.bincount(regions[places]).argmax() - 1]
    across, down = (side / len(places) for side in photo.size)
    return photo.crop((columns.start * across, rows.start * down, columns.stop * across, rows.stop * down))


def _is_drawn(photo: Image.Image, places: np.ndarray) -> bool:
    """Whether it is of flat colours there. In a drawing or a rendering, a true part has the same pixels each time."""
    is_flat = np.abs(np.diff(np.asarray(photo.convert("L"), int), append=0)) <= 1
    there = np.asarray(Image.fromarray(places).resize(photo.size, Image.Resampling.NEAREST))
    return bool((is_flat & there).sum() >= FLAT * there.sum())


def _is_pasted(crops: Sequence[Image.Image], others: Sequence[Image.Image]) -> bool:
    """Whether a small square of the first crop is in all the others, pixel for pixel, and in no other class's photo."""
    import cv2

    def holds(picture: Image.Image, square: np.ndarray) -> bool:
        return cv2.matchTemplate(np.asarray(picture), square, cv2.TM_SQDIFF).min() < SAME_PIXELS**2 * square.size

    if len(crops) < SHOWN or min(side for picture in (*crops, *others) for side in picture.size) < SQUARE:
        return False
    first = np.asarray(crops[0])
    tops, lefts = (np.linspace(0.2, 0.8, 11) * (side - SQUARE) for side in first.shape[:2])
    squares = [first[top:, left:][:SQUARE, :SQUARE].copy() for top in map(int, tops) for left in map(int, lefts)]
    # Black and white are where any camera's values end, so they are the very same in real things too.
    squares = [square for square in squares if np.ptp(square) > 10 * SAME_PIXELS]
    return any(
        all(holds(crop, square) for crop in crops[1:]) and not any(holds(photo, square) for photo in others)
        for square in squares
    )
