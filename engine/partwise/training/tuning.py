"""Training the network that isolated experts read with, together with the experts and the gate."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from partwise.data import Sample
from partwise.model.convnet import ConvNet
from partwise.model.experts import expert_loss
from partwise.model.eyes import Eyes
from partwise.model.framing import owners, presence, resample
from partwise.model.gate import drop_concepts, gate_loss
from partwise.model.head import Head
from partwise.model.vit import BACKGROUND, VisionTransformer
from partwise.runtime import hardware
from partwise.training import cache, features
from partwise.training.augment import noise, random_views
from partwise.training.cache import Tensors
from partwise.training.lookalikes import borrowed_masks
from partwise.training.loop import Objective, optimise

EXPERT_SHARE = 0.5  # of the mean expert's loss, beside the mixture's
ADAPTING_IMAGES = 256
SAMPLE = 2_000  # training images that lend their masks, and that are read again after tuning


class Mixture(Objective):
    terms = ("loss", "accuracy")
    backbone: VisionTransformer | ConvNet

    def __init__(self, eyes: Eyes, head: Head, samples: Sequence[Sample], occurrence: Tensor) -> None:
        super().__init__()
        assert isinstance(eyes.tuned, VisionTransformer | ConvNet)
        self.backbone, self.head = eyes.tuned, head
        self.recipe, self.samples, self.occurrence = eyes.recipe, samples, occurrence

    def read(self, indices: Tensor, seeds: Tensor, progress: float) -> tuple[Tensor, Tensor]:
        """Features of random views, and which concepts are in them."""
        tuning, concepts = self.recipe.tuning, self.recipe.partition.concepts
        sizes = tuning.sizes or (self.recipe.experts.size,)
        size = sizes[int(progress * len(sizes))]
        pixels, transforms = random_views([self.samples[i] for i in indices], seeds, size, tuning.augment)
        side = size // self.recipe.patch
        occurrence = resample(self.occurrence[indices].to(pixels), transforms, side, side)
        owner = thin_out(occurrence, noise(seeds, 1, side**2), tuning.patch_share, self.recipe.experts.reach)
        with hardware.mixed_precision():
            read = self.backbone.isolated(pixels, owner, concepts, self.recipe.experts.layers)
        return read, presence(owner, concepts)

    def forward(self, indices: Tensor, seeds: Tensor, progress: float) -> Tensor:
        read, present = self.read(indices, seeds, progress)
        gate, concepts = self.recipe.gate, present.shape[1]
        labels = torch.tensor([self.samples[i].label for i in indices], device=read.device)
        kept = drop_concepts(present, noise(seeds, 2, concepts), gate.dropout)
        logits = self.head.experts(read)
        verdict = self.head(read, kept, logits)
        loss = gate_loss(verdict.logits, verdict.weights, labels, kept, gate.gamma)
        loss = loss + EXPERT_SHARE * expert_loss(logits, labels, present) / concepts
        return torch.stack([loss, (verdict.logits.argmax(dim=1) == labels).float().mean()])


def thin_out(occurrence: Tensor, chance: Tensor, share: float, reach: float) -> Tensor:
    """Owners of at most `share` of the patches, the surest foreground most often. It saves time and regularises."""
    owner = owners(occurrence, reach)
    doubt = occurrence[:, -1].flatten(1) + chance / 2
    late = doubt.argsort(dim=1).argsort(dim=1) >= round(share * doubt.shape[1])
    return owner.masked_fill(late.view_as(owner), BACKGROUND)


def sample_stride(samples: Sequence[Sample]) -> int:
    return math.ceil(len(samples) / SAMPLE)


def training_masks(eyes: Eyes, samples: Sequence[Sample]) -> Tensor:
    stride = sample_stride(samples) if eyes.recipe.tuning.borrow_masks else 1
    known = features.locations(eyes.ready_copy(), samples[::stride], "train")["occurrence"]
    return known if stride == 1 else borrowed_masks(samples, known, stride)


def tune_experts(eyes: Eyes, head: Head, samples: Sequence[Sample]) -> Tensors:
    """Trains `eyes.tuned` and `head` in place."""
    recipe = eyes.recipe
    objective = Mixture(eyes, head, samples, training_masks(eyes, samples))
    reading = (recipe.experts.size, recipe.experts.layers, recipe.experts.reach, recipe.partition.size)
    mixing = (recipe.gate.gamma, recipe.gate.dropout, head.additive)
    name = cache.key("tuning", eyes, cache.contents(samples), recipe.tuning, reading, mixing, recipe.seed)

    @torch.no_grad()
    def adapted() -> Tensors:
        some = torch.linspace(0, len(samples) - 1, min(ADAPTING_IMAGES, len(samples))).long()
        head.experts.adapt(*objective.to(hardware.device()).read(some, some, 0.0))
        return head.state_dict()

    head.load_state_dict(cache.remembered(cache.key(name, "start"), adapted))
    return optimise("Tuning the experts", name, objective, len(samples), recipe.tuning, recipe.seed)
