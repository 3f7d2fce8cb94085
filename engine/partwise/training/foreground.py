"""Telling the subject from its background. No label is used, so a background that tells the class gains nothing."""

from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.model.framing import BACKGROUND, assign
from partwise.model.partition import gaussian_blur

SENTENCES = {
    "probe": "The model reads the object in each photo, and leaves out the background.",
    "cluster": "The model reads the object in each photo, and leaves out the background.",
    "salient": "The model reads whatever each photo is mostly about, up to its edges, and leaves out the rest.",
    "none": "The model reads all of each photo, since no subject stands out from a background. Its parts are regions.",
}
LIKE_THE_BORDER = 0.65  # cosine to some border token, above which a token is perch or scenery
TWO_MEANS_ROUNDS = 8
TRACE = 0.05  # of an image: where nine photos in ten have no larger object, they are scenery or textures
WHOLE = 0.85  # of what is central or salient: a central object that holds so much of it is all of the subject
SMALLEST = 0.08  # of an image: a median foreground that is smaller is no subject
RAGGED = 0.3  # and neither is one in which so many of the foreground's neighbours are background


def choose_foreground(tokens: Tensor, summaries: Tensor) -> Literal["probe", "salient", "none"]:
    """tokens: (images, rows, columns, width). summaries: (images, width)."""
    middle = passes(tokens, central(tokens))
    if middle.float().mean(dim=(1, 2)).quantile(0.9) < TRACE:
        return "none"
    subject = middle | passes(tokens, salient(tokens, summaries))
    held = middle.sum(dim=(1, 2)) / subject.sum(dim=(1, 2)).clamp(min=1)
    return "probe" if held.median() >= WHOLE else "salient"


def passes(tokens: Tensor, inside: Tensor) -> Tensor:
    """(images, rows, columns): what a linear test finds that is fitted to `inside`, and so what those guesses share."""
    weight, bias = ridge(tokens.flatten(0, 2), inside.flatten())
    return gaussian_blur((tokens @ weight + bias)[:, None])[:, 0] > 0


def central(tokens: Tensor) -> Tensor:
    """(images, rows, columns): each image's object, grown from the guess that objects lie in the middle."""
    side = tokens.shape[1]
    middle = slice(side * 3 // 8, side - side * 3 // 8)
    inner, rim = tokens[:, middle, middle].flatten(0, 2), tokens[:, border(side)].flatten(0, 1)
    rim = rim[:: max(len(rim) // len(inner), 1)]
    weight, bias = ridge(torch.cat([inner, rim]), torch.arange(len(inner) + len(rim)) < len(inner))
    # That test has learnt position too, which each image's own look corrects.
    return torch.stack([_grow(image, image @ weight + bias > 0) for image in tokens])


def salient(tokens: Tensor, summaries: Tensor) -> Tensor:
    """(images, rows, columns): the tokens that are most like their image's summary, by 2-means in each image."""
    cosines = torch.einsum("nhwd,nd->nhw", tokens, F.normalize(summaries, dim=-1)) / tokens.norm(dim=-1)
    likeness = gaussian_blur(cosines[:, None]).flatten(1)
    like = likeness > likeness.mean(dim=1, keepdim=True)
    for _ in range(TWO_MEANS_ROUNDS):
        high, low = (likeness.where(side, torch.nan).nanmean(dim=1, keepdim=True) for side in (like, ~like))
        like = likeness > (high + low) / 2
    return like.view_as(cosines)


def _grow(tokens: Tensor, inside: Tensor) -> Tensor:
    """One image's foreground: two rounds of 2-means, less whatever also touches the border."""
    unit = F.normalize(tokens, dim=-1)
    for _ in range(2):
        inside = unit @ (F.normalize(unit[inside].sum(0), dim=0) - F.normalize(unit[~inside].sum(0), dim=0)) > 0
    return inside & ((unit @ unit[border(len(unit))].T).amax(dim=-1) < LIKE_THE_BORDER)


def ridge(points: Tensor, positive: Tensor, penalty: float = 0.1) -> tuple[Tensor, Tensor]:
    """The weight and the bias of a ridge regression to +1 on the positive points, and to -1 on the others."""
    x, y = F.pad(points, (0, 1), value=1.0), positive.float() * 2 - 1
    solution = torch.linalg.solve(x.T @ x / len(x) + penalty * torch.eye(x.shape[1]), x.T @ y / len(x))
    return solution[:-1], solution[-1]


def border(side: int) -> Tensor:
    return F.pad(torch.zeros(side - 2, side - 2, dtype=torch.bool), (1, 1, 1, 1), value=True)


def shows_subjects(occurrence: Tensor, raised_to: float = 0) -> bool:
    """Whether most images have a foreground that is neither tiny nor speckled.

    `raised_to` is the area that the maps were given where they had less.
    """
    inside = assign(occurrence) != BACKGROUND
    area = inside.sum(dim=(1, 2))
    outline = sum(inside.int().diff(dim=axis).abs().sum(dim=(1, 2)) for axis in (1, 2))
    is_large = area.median() >= max(SMALLEST, raised_to + 0.01) * inside[0].numel()
    return bool(is_large and (outline / (4 * area.clamp(min=1))).median() < RAGGED)
