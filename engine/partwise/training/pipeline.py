"""Dataset ─ DataLoader ─► Batch. Each draw carries its own seed, so a run gives the same batches when it is resumed,
with any number of workers, and however it is shared among processes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from PIL import ImageOps
from scipy.special import expit, logit
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from partwise import data
from partwise.checkpoint.network import Network
from partwise.data import Sample
from partwise.features import cache
from partwise.model.framing import BACKGROUND, Frame, Framing, assign, resample
from partwise.model.pixels import prepare
from partwise.recipes.schema import Preparation, Schedule, TuningSettings
from partwise.runtime import distributed, hardware
from partwise.training import augment

MAX_CONCEPTS, MAX_BLOCKS = 8, 48
SHAPE_JITTER = 0.15  # in log aspect ratio: images of about the same shape meet in a batch, but not always the same


class Batch(NamedTuple):
    pixels: Tensor  # (batch, 3, height, width) in 0..1
    assignment: Tensor  # (batch, rows, columns)
    label: Tensor  # (batch,)
    target: Tensor  # (batch, classes): the label after smoothing, teaching and mixup
    concept_noise: Tensor  # (batch, MAX_CONCEPTS) in 0..1, for dropping concepts
    path_noise: Tensor  # (batch, MAX_BLOCKS, 2) in 0..1, for stochastic depth

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(part.to(device) for part in self))

    def accuracy(self, logits: Tensor) -> Tensor:
        return (logits.argmax(dim=1) == self.label).float().mean()

    def drop_path(self, rate: float, blocks: int) -> Tensor | None:
        """(batch, blocks, 2): 0 for a residual branch that is dropped, and for the others what keeps its mean."""
        survival = 1 - torch.linspace(0, rate, blocks, device=self.path_noise.device)[:, None]
        return (self.path_noise[:, :blocks] < survival) / survival if rate else None


class Draw(NamedTuple):
    sample: int
    seed: int
    rows: int
    columns: int


@dataclass(frozen=True)
class TrainingSet:
    samples: Sequence[Sample]
    classes: int
    preparation: Preparation
    framing: Framing
    occurrence: Tensor  # (images, concepts + 1, rows, columns)
    aspect: Tensor  # (images,)
    taught: Tensor | None = None  # (images, classes): targets in place of the labels

    def key(self) -> str:
        """For the cache: all that training on it depends on."""
        return cache.key(cache.contents(self.samples), self.preparation, self.framing, self.occurrence, self.taught)

    def frame(self, index: int, framing: Framing) -> Frame:
        return framing.frame(self.occurrence[index], float(self.aspect[index]))


def whole_images(network: Network, dataset: data.Dataset) -> TrainingSet:
    """The training images with no partition, for what learns from all of each."""
    count, framing = len(dataset.train), Framing(side := network.partitioner.side, network.recipe.partition.size / side)
    blank, preparation = torch.zeros(count, 2, 1, 1), network.recipe.preparation
    return TrainingSet(dataset.train, len(dataset.classes), preparation, framing, blank, torch.ones(count))


class Views(Dataset[Batch]):
    """Random views of the crops that the model will meet. The partition is warped along with the pixels."""

    def __init__(self, images: TrainingSet, schedule: Schedule) -> None:
        self.images, self.schedule = images, schedule
        # Only tuning has keys for sizes and masks; other schedules get their defaults.
        self.tuning = schedule if isinstance(schedule, TuningSettings) else TuningSettings()
        self.batch = min(schedule.batch, len(images.samples))
        self.steps = math.ceil(schedule.epochs * (len(images.samples) // self.batch))

    def loader(self, seed: int, first_step: int = 0) -> DataLoader[Batch]:
        """This process's share of each batch, from that step to the last."""
        own = slice(distributed.rank(), None, distributed.world_size())
        draws = (batch[own] for batch in islice(self._draws(seed), first_step, self.steps))
        return DataLoader(
            self,
            batch_sampler=draws,
            num_workers=hardware.loader_workers((self.steps - first_step) * self.batch // distributed.world_size()),
            generator=torch.Generator(),
        )

    def sample(self, count: int) -> Iterator[Batch]:
        """Views of at most that many images, evenly spaced, a few at a time."""
        total, side = len(self.images.samples), self.images.framing.side
        draws = [Draw(index, index, side, side) for index in range(0, total, math.ceil(total / count))]
        return iter(DataLoader(self, 16, sampler=draws, generator=torch.Generator()))

    def __getitem__(self, draw: Draw) -> Batch:
        rng, schedule = np.random.default_rng(draw.seed), self.schedule
        view = self._view(draw, rng)
        if rng.random() < schedule.mixup:
            other = self._view(draw._replace(sample=int(rng.integers(len(self.images.samples)))), rng)
            share = rng.uniform(0, 0.5)
            view = [own.lerp(theirs, share) for own, theirs in zip(view, other, strict=True)]
        pixels, occurrence, target = view
        return Batch(
            pixels=augment.erase(pixels, rng) if rng.random() < schedule.erase else pixels,
            assignment=self._assign(occurrence, rng),
            label=torch.tensor(self.images.samples[draw.sample].label),
            target=target * (1 - schedule.label_smoothing) + schedule.label_smoothing / len(target),
            concept_noise=_noise(rng, MAX_CONCEPTS),
            path_noise=_noise(rng, MAX_BLOCKS, 2),
        )

    def _view(self, draw: Draw, rng: np.random.Generator) -> list[Tensor]:
        """Pixels, occurrence map and target."""
        images, index = self.images, draw.sample
        sample, frame = images.samples[index], Frame(images.frame(index, images.framing).box, draw.rows, draw.columns)
        image = prepare(sample.image(), images.preparation)
        crop = images.framing.pixels(
            ImageOps.equalize(image) if rng.random() < self.schedule.equalise else image, frame
        )

        view_to_crop = augment.random_affine(rng, self.schedule, frame.columns / frame.rows)
        view_to_image = frame.affine() @ torch.cat([view_to_crop, torch.tensor([[0.0, 0.0, 1.0]])])
        pixels = resample(crop, view_to_crop, crop.shape[1], crop.shape[2], "bicubic")
        occurrence = resample(images.occurrence[index], view_to_image, frame.rows, frame.columns)
        label = F.one_hot(torch.tensor(sample.label), images.classes).float()
        target = label if images.taught is None else images.taught[index]
        return [augment.relight(pixels, rng, self.schedule), occurrence, target]

    def _assign(self, occurrence: Tensor, rng: np.random.Generator) -> Tensor:
        """At most `patch_share` of the patches are kept, the surest foreground most often. That saves time."""
        reach = expit(logit(self.images.framing.reach) + self.tuning.reach_jitter * rng.uniform(-1, 1))
        assignment = assign(occurrence, reach)
        dispensable = (occurrence[-1] + _noise(rng, *assignment.shape) / 2).flatten().argsort()
        assignment.view(-1)[dispensable[round(self.tuning.patch_share * assignment.numel()) :]] = BACKGROUND
        return assignment

    def _draws(self, seed: int) -> Iterator[list[Draw]]:
        """Batches without end. Their images are of about one shape, and share the middle one's grid."""
        images, rng, step = self.images, np.random.default_rng(seed), 0
        framings = [images.framing.resized(size) for size in self.tuning.sizes] or [images.framing]
        frames = (images.frame(index, images.framing) for index in range(len(images.samples)))
        shapes = np.log([frame.rows / frame.columns for frame in frames])
        while True:
            chosen = rng.permutation(len(shapes))[: len(shapes) // self.batch * self.batch]
            by_shape = chosen[np.argsort(shapes[chosen] + rng.normal(0, SHAPE_JITTER, len(chosen)))]
            for batch in rng.permutation(by_shape.reshape(-1, self.batch)).tolist():
                framing = framings[step * len(framings) // self.steps]
                _, rows, columns = images.frame(batch[self.batch // 2], framing)
                yield [Draw(index, int(rng.integers(2**62)), rows, columns) for index in batch]
                step += 1


def _noise(rng: np.random.Generator, *shape: int) -> Tensor:
    return torch.from_numpy(rng.random(shape, np.float32))
