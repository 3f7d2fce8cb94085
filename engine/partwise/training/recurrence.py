"""Small things that recur in one class, and not in the others. A lesion is one, and so is a sticker."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.data import Sample
from partwise.data.copies import distinct
from partwise.data.splits import by_class
from partwise.features.extraction import Extractor
from partwise.features.tables import labels_of
from partwise.runtime import hardware
from partwise.training.foreground import ridge

PHOTOS = 150  # that are searched, shared among the classes
FEWEST, MOST = 8, 30  # of a class's photos, if it has them
TOO_FEW = 4  # photos in a class, for anything to be said to recur
OWN, OTHERS = 12, 18  # photos of its own class, and of the rest, that each is compared with
SPOTTED = 0.08  # of all subjects' area: the most that spots take
OF_THE_PEAK = 0.25  # of a spotted photo's highest score: the least that a spot has
STANDS_OUT = 0.06  # in cosine
SHARPNESS = 20.0


class Recurrence(NamedTuple):
    samples: list[Sample]
    tokens: Tensor  # (photos, rows, columns, width)
    # (photos, rows, columns): the cosine of each token's best match in another photo, as a mean over photos...
    own: Tensor  # of its class
    rest: Tensor  # and of the other classes

    @property
    def score(self) -> Tensor:
        return self.own - self.rest


def search(extractor: Extractor, samples: Sequence[Sample]) -> Recurrence | None:
    """None without two classes of enough photos. A copy would match its twin all over, so there are none."""
    chance, classes = random.Random(0), [own for own in by_class(distinct(samples)).values() if len(own) >= TOO_FEW]
    if len(classes) < 2:
        return None
    each = min(max(PHOTOS // len(classes), FEWEST), MOST)
    drawn = [sample for own in classes for sample in chance.sample(own, min(each, len(own)))]
    tokens = extractor.tokens(drawn, "Looking for what recurs").tokens
    return Recurrence(drawn, tokens, *best_matches(tokens, labels_of(drawn)))


def best_matches(tokens: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    unit = F.normalize(tokens.flatten(1, 2), dim=-1).to(hardware.precision())  # (photos, places, width)
    order = torch.randperm(len(labels), generator=torch.Generator().manual_seed(0))

    def matched(photo: int) -> Tensor:
        others = order[order != photo].roll(photo)
        is_own = labels[others] == labels[photo]
        groups = others[is_own][:OWN], others[~is_own][:OTHERS]
        return torch.stack([(unit[group] @ unit[photo].T).amax(dim=1).float().mean(dim=0) for group in groups])

    own, rest = torch.stack(list(hardware.on_every_core(matched, range(len(labels))))).unbind(dim=1)
    return own.reshape(tokens.shape[:-1]), rest.reshape(tokens.shape[:-1])


def spot_test(found: Recurrence, inside: Tensor) -> Tensor:
    """A linear test for the tokens of the subjects that tell most, which then needs no class to find them.

    inside: (photos, rows, columns), the subjects. Returns the weight, followed by the bias.
    """
    points, scores = found.tokens[inside], found.score[inside]
    peak = found.score.where(inside, 0).amax(dim=(1, 2)).quantile(0.75)
    telling = scores >= scores.quantile(1 - SPOTTED).maximum(OF_THE_PEAK * peak)
    weight, _ = ridge(points, telling)
    threshold = (points @ weight).quantile(1 - telling.float().mean())  # so that it finds just as many
    return SHARPNESS * torch.cat([weight, -threshold[None]])


def are_spots(found: Recurrence, inside: Tensor, test: Tensor) -> bool:
    """Whether the test finds flaws on subjects that are otherwise alike, and not a part that every subject has.

    A flaw is unlike the rest of its own subject, and it is harder to match in the other classes than that rest is.
    """
    spots, unit = inside & (found.tokens @ test[:-1] + test[-1] > 0), F.normalize(found.tokens, dim=-1)
    usual = F.normalize(torch.einsum("nhwd,nhw->nd", unit, inside.float()), dim=-1)
    typical = torch.einsum("nhwd,nd->nhw", unit, usual)
    return all(cosines[inside].mean() - cosines[spots].mean() > STANDS_OUT for cosines in (typical, found.rest))
