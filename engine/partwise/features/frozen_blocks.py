"""Caching what a transformer's frozen blocks give, so that tuning pays only for the blocks that learn."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from partwise.features import cache
from partwise.model.backbone import Backbone, for_inference
from partwise.model.pixels import as_bytes
from partwise.recipes.schema import FineTuning


def cache_frozen_blocks(backbone: Backbone, schedules: Sequence[FineTuning]) -> None:
    """In place, for the blocks that no schedule trains. Views with random changes never recur, so they are not kept."""
    count = min((schedule.frozen_blocks for schedule in schedules), default=0)
    views_vary = any(each.augment or each.distort or each.erase or each.mixup for each in schedules)
    if views_vary or not (count and backbone.can_skip_blocks):
        return
    frozen = copy.deepcopy(backbone)
    frozen.blocks = frozen.blocks[:count]
    name = cache.key("frozen blocks", for_inference(frozen))

    @torch.no_grad()
    def one(pixels: Tensor) -> Tensor:
        entry = f"{name}/{cache.key(pixels.shape, as_bytes(pixels))}"
        if (kept := cache.read(entry)) is None:
            with torch.autocast(pixels.device.type, enabled=False):
                cache.write(entry, kept := {"tokens": frozen.through_blocks(pixels[None])[0]}, durable=False)
        return kept["tokens"].to(pixels.device)

    backbone.frozen_blocks = lambda pixels: (count, torch.stack([one(each) for each in pixels]))
