"""Training on images: resumable at any step, and shared among the processes of a torchrun launch."""

import json
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from partwise.errors import PartwiseError
from partwise.features import cache
from partwise.features.cache import Tensors
from partwise.model.backbone import Backbone
from partwise.recipes.schema import Schedule
from partwise.runtime import distributed, hardware, progress
from partwise.training.pipeline import Batch, TrainingSet, Views

SAVE_EVERY_SECONDS = 120.0
WARM_UP = 0.04
SLICE_TOKENS = 1600
CURVE_POINTS = 50
RECENT_STEPS = 50  # that the figures of a progress event are the mean of

Curves = dict[str, list[float]]  # each term, from the first step to the last
MUON_OTHERS = 0.25  # beside Muon, the backbone's embeddings, norms and biases learn at this share of the rate


class Objective(nn.Module):
    """What to minimise. Pretrained layers go in `backbone`."""

    backbone: Backbone
    terms: tuple[str, ...]  # the names of the numbers that `forward` returns

    def forward(self, batch: Batch, elapsed: float) -> Tensor:
        """The loss, then other figures to chart. `elapsed` runs from 0 to 1. All chance comes with the batch."""
        raise NotImplementedError


def optimise(stage: str, objective: Objective, images: TrainingSet, schedule: Schedule, seed: int) -> Curves:
    """Trains `objective` in place, unless the cache holds the outcome. Its `extra_repr` must give its settings."""
    name = cache.key("training", objective, objective.extra_repr(), images.key(), schedule, seed)
    if (finished := cache.read(name)) is None:
        _run(stage, name, objective, Views(images, schedule), seed)
        finished = cache.remembered(name, dict)
    objective.cpu().load_state_dict(_section(finished, "weights"), strict=False)
    spans = finished["history"].tensor_split(min(CURVE_POINTS, len(finished["history"])))
    return dict(zip(objective.terms, torch.stack([span.mean(dim=0) for span in spans]).T.tolist(), strict=True))


def chained(runs: Sequence[Curves]) -> Curves:
    """The curves of several runs, one after the other."""
    return {term: [point for run in runs for point in run[term]] for term in (runs[0] if runs else ())}


def _run(stage: str, name: str, objective: Objective, views: Views, seed: int) -> None:
    schedule, processes, device = views.schedule, distributed.world_size(), hardware.device()
    if views.batch < processes:
        raise PartwiseError(f"A batch of {views.batch} cannot be shared among {processes} processes.")
    # Evaluation mode fixes batch-norm statistics, so the result does not depend on how a batch is shared out.
    objective.to(device).eval()
    if device.type == "cpu":
        objective.backbone.train_on_cpu()
    optimisers, unfinished = make_optimisers(objective, objective.backbone, schedule), cache.key(name, "unfinished")
    history = _restore(cache.read(unfinished), objective, optimisers)
    shared = DistributedDataParallel(objective, find_unused_parameters=True) if processes > 1 else objective
    saved_at = time.monotonic()
    progress.report(stage, len(history), views.steps)
    for step, batch in enumerate(views.loader(seed, len(history)), start=len(history)):
        shares = [_backward(shared, some.to(device), step / views.steps, views.batch) for some in _slices(batch)]
        terms = torch.stack(shares).sum(dim=0)
        if not terms[0].isfinite():
            raise PartwiseError(f"{stage} diverged at step {step}. Lower the recipe's learning_rate.")
        nn.utils.clip_grad_norm_(objective.parameters(), 1.0 if schedule.optimiser != "sgd" else torch.inf)
        for optimiser in optimisers:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _pace(step, views.steps, schedule)
            optimiser.step()
            optimiser.zero_grad()
        history.append(terms.tolist())
        recent = torch.tensor(history[-RECENT_STEPS:]).mean(dim=0).tolist()
        progress.report(stage, step + 1, views.steps, dict(zip(objective.terms, recent, strict=True)))
        if distributed.is_main() and time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
            cache.write(unfinished, _snapshot(objective, optimisers, history))
            saved_at = time.monotonic()
    if distributed.is_main():
        cache.write(name, _snapshot(objective, [], history))
        cache.place(unfinished).unlink(missing_ok=True)


def _slices(batch: Batch) -> list[Batch]:
    """A processor is a fifth faster on a few images at a time. Several processes must take their steps together."""
    if hardware.device().type != "cpu" or distributed.world_size() > 1:
        return [batch]
    count = -(-batch.assignment.numel() // SLICE_TOKENS)
    return [Batch(*some) for some in zip(*(part.chunk(count) for part in batch), strict=True)]


def _backward(objective: nn.Module, some: Batch, elapsed: float, whole: int) -> Tensor:
    """Adds these images' share of the whole batch's gradients, and gives their share of its terms."""
    terms = objective(some, elapsed) * len(some.label) * distributed.world_size() / whole
    terms[0].backward()
    return terms.detach()


def _pace(step: int, steps: int, schedule: Schedule) -> float:
    if schedule.decay == "none":
        return 1.0
    return min((step + 1) / (WARM_UP * steps + 1), (steps - step) / (steps * (1 - WARM_UP)), 1.0)


def _snapshot(objective: Objective, optimisers: list[torch.optim.Optimizer], history: list[list[float]]) -> Tensors:
    tensors = {f"weights/{name}": value for name, value in objective.named_parameters() if value.requires_grad}
    snapshot: Tensors = {"history": torch.tensor(history), **tensors}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            snapshot |= {f"optimiser{number}/{json.dumps([index, k])}": v for k, v in state.items()}
    return snapshot


def _restore(
    snapshot: Tensors | None, objective: Objective, optimisers: list[torch.optim.Optimizer]
) -> list[list[float]]:
    if snapshot is None:
        return []
    objective.load_state_dict(_section(snapshot, "weights"), strict=False)
    for number, optimiser in enumerate(optimisers):
        stored = optimiser.state_dict()
        for place, value in _section(snapshot, f"optimiser{number}").items():
            index, field = json.loads(place)
            stored["state"].setdefault(index, {})[field] = value
        optimiser.load_state_dict(stored)
    return snapshot["history"].tolist()


def _section(tensors: Tensors, prefix: str) -> Tensors:
    return {name.removeprefix(f"{prefix}/"): value for name, value in tensors.items() if name.startswith(f"{prefix}/")}


def make_optimisers(whole: nn.Module, backbone: Backbone, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Each parameter group remembers its `peak` learning rate."""
    named = {name: weight for name, weight in backbone.named_parameters() if weight.requires_grad}
    last = len(backbone.blocks) - 1
    scales = {weight: schedule.layer_decay ** (last - backbone.level(name)) for name, weight in named.items()}
    learning = [weight for weight in whole.parameters() if weight.requires_grad]
    new = {weight: schedule.head_boost for weight in learning if weight not in scales}

    def groups(scaled: Mapping[nn.Parameter, float]) -> list[dict[str, Any]]:
        by_scale = defaultdict(list)
        for weight, scale in scaled.items():
            by_scale[scale].append(weight)
        return [{"params": some, "peak": schedule.learning_rate * scale} for scale, some in by_scale.items()]

    if schedule.optimiser == "sgd":
        return [torch.optim.SGD(groups(scales | new), momentum=0.9, weight_decay=schedule.weight_decay)]
    matrices = {weight: scales[weight] for name, weight in named.items() if weight.ndim == 2 and "patches" not in name}
    if schedule.optimiser == "adamw" or not matrices:
        return [torch.optim.AdamW(groups(scales | new), weight_decay=schedule.weight_decay, fused=True)]
    others = {weight: MUON_OTHERS * scale for weight, scale in scales.items() if weight not in matrices}
    return [
        torch.optim.Muon(
            groups(matrices), weight_decay=schedule.weight_decay, momentum=0.9, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(groups(others | new), weight_decay=0, fused=True),
    ]
