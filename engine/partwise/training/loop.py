"""Training on images: resumable at any step, and shared among the processes of a team."""

import json
import math
import time
from collections.abc import Iterator
from itertools import islice

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from tqdm import tqdm

from partwise.errors import PartwiseError
from partwise.recipes.schema import Schedule
from partwise.runtime import hardware
from partwise.training import cache, team
from partwise.training.cache import Tensors
from partwise.training.optimisers import make_optimisers

SAVE_EVERY_SECONDS = 60.0
WARM_UP = 0.04
CURVE_POINTS = 50


class Objective(nn.Module):
    """What to minimise. Pretrained layers go in `backbone`."""

    backbone: nn.Module
    terms: tuple[str, ...]  # the names of the numbers that `forward` returns

    def forward(self, indices: Tensor, seeds: Tensor, progress: float) -> Tensor:
        """The loss on these samples, then other figures to chart. All chance comes from each sample's seed."""
        raise NotImplementedError


def optimise(title: str, name: str, objective: Objective, count: int, schedule: Schedule, seed: int) -> Tensors:
    """Train `objective` in place on `count` samples, and return its curves. `name` is its key in the cache."""
    if (finished := cache.read(name)) is None:
        _run(title, name, objective, count, schedule, seed)
        finished = cache.remembered(name, dict)
    objective.cpu().load_state_dict(_section(finished, "weights"), strict=False)
    stretches = finished["history"].tensor_split(min(CURVE_POINTS, len(finished["history"])))
    return dict(zip(objective.terms, torch.stack([some.mean(dim=0) for some in stretches]).T, strict=True))


def _run(title: str, name: str, objective: Objective, count: int, schedule: Schedule, seed: int) -> None:
    # Evaluation mode fixes batch-norm statistics, so the result does not depend on how a batch is shared out.
    objective.to(hardware.device()).eval()
    optimisers = make_optimisers(objective, objective.backbone, schedule)
    batch = min(schedule.batch, count)
    if batch < team.size():
        raise PartwiseError(f"A batch of {batch} cannot be shared among {team.size()} processes.")
    steps, unfinished = math.ceil(schedule.epochs * (count // batch)), cache.key(name, "unfinished")
    history = _restore(cache.read(unfinished), objective, optimisers)
    shared = DistributedDataParallel(objective, find_unused_parameters=True) if team.size() > 1 else objective
    saved_at = time.monotonic()
    with tqdm(desc=title, total=steps, initial=len(history), disable=not team.leads(), mininterval=2) as bar:
        for step, (indices, seeds) in enumerate(islice(_batches(count, batch, seed), steps)):
            if step < len(history):
                continue
            own = slice(team.rank(), None, team.size())
            terms = shared(indices[own], seeds[own], step / steps)
            if not terms[0].isfinite():
                raise PartwiseError(f"{title} diverged at step {step}. Lower the recipe's learning_rate.")
            (terms[0] * len(indices[own]) * team.size() / batch).backward()
            nn.utils.clip_grad_norm_(objective.parameters(), 1.0 if schedule.optimiser != "sgd" else torch.inf)
            for optimiser in optimisers:
                for group in optimiser.param_groups:
                    group["lr"] = group["peak"] * _pace(step, steps, schedule)
                optimiser.step()
                optimiser.zero_grad()
            history.append(terms.tolist())
            bar.set_postfix(
                dict(zip(objective.terms, torch.tensor(history[-50:]).mean(0).tolist(), strict=True)), False
            )
            bar.update()
            if team.leads() and time.monotonic() - saved_at > SAVE_EVERY_SECONDS:
                cache.write(unfinished, _snapshot(objective, optimisers, history))
                saved_at = time.monotonic()
    if team.leads():
        cache.write(name, _snapshot(objective, [], history))
        cache.place(unfinished).unlink(missing_ok=True)


def _pace(step: int, steps: int, schedule: Schedule) -> float:
    if schedule.decay == "none":
        return 1.0
    return min((step + 1) / (WARM_UP * steps + 1), (steps - step) / (steps * (1 - WARM_UP)), 1.0)


def _batches(count: int, batch: int, seed: int) -> Iterator[tuple[Tensor, Tensor]]:
    generator = torch.Generator().manual_seed(seed)
    while True:
        order = torch.randperm(count, generator=generator)[: count // batch * batch]
        for indices in order.split(batch):
            yield indices, torch.randint(2**31, (batch,), generator=generator)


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
