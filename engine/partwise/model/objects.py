"""Telling one object from another in an occurrence map."""

from typing import NamedTuple

import torch
from torch import Tensor

from partwise.model.framing import BACKGROUND, assign
from partwise.model.partition import with_background

REPEATED = 0.5  # the share of a region's tokens whose concepts the main region has as much of already
FEWEST_CONCEPTS = 3  # that make a region an object, and not a piece of one


class Objects(NamedTuple):
    main: Tensor  # (rows, columns): the largest connected region of foreground; empty if there is none
    others: Tensor  # (rows, columns): further objects, such as a reflection


def find_objects(occurrence: Tensor) -> Objects:
    """A branch may cut one object in two, and the pieces then hold different concepts. A second object repeats them."""
    assignment, concepts = assign(occurrence), len(occurrence) - 1
    regions = _regions(assignment != BACKGROUND)
    members = regions.flatten() == torch.arange(regions.numel(), 0, -1)[:, None]  # (possible regions, tokens)
    areas = members.float() @ (assignment.flatten()[:, None] == torch.arange(concepts)).float()
    is_main = torch.arange(len(areas)) == areas.sum(dim=1).argmax()
    repeats = areas.minimum(is_main.float() @ areas).sum(dim=1) > REPEATED * areas.sum(dim=1)
    is_other = repeats & ((areas > 0).sum(dim=1) >= min(FEWEST_CONCEPTS, concepts)) & ~is_main
    return Objects(*((members & chosen[:, None]).any(dim=0).view_as(assignment) for chosen in (is_main, is_other)))


def _regions(inside: Tensor) -> Tensor:
    """A number for each connected region, spread from its first token, and 0 outside. ONNX can follow this."""
    numbers = torch.arange(inside.numel(), 0, -1.0).view_as(inside) * inside
    for _ in range(inside.numel() // 2):  # about the longest way through a region
        before, numbers = numbers, torch.max_pool2d(numbers[None], 3, stride=1, padding=1)[0] * inside
        if not torch.compiler.is_exporting() and numbers.equal(before):
            break
    return numbers


def without_other_objects(occurrence: Tensor) -> Tensor:
    """They become background, with the rim of one token around them."""
    main, others = find_objects(occurrence)
    near_others = torch.max_pool2d(others[None].float(), 3, stride=1, padding=1)[0] > 0
    return with_background(occurrence[:-1] * (main | ~near_others))
