"""Training the backbone that isolated experts read with, together with the experts and the gate."""

import math

import torch
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import round_as_stored
from partwise.features import cache
from partwise.features.extraction import Extractor
from partwise.hierarchy import losses
from partwise.hierarchy.tree import Tree
from partwise.model.encoders import IsolatedEncoder
from partwise.model.experts import expert_loss
from partwise.model.gate import drop_concepts, gate_loss
from partwise.recipes.schema import TuningSettings
from partwise.runtime import hardware
from partwise.training.experts import standardise_on_views
from partwise.training.head import fit_mixture, grow_tree
from partwise.training.lookalikes import as_scheduled
from partwise.training.loop import Curves, Objective, chained, optimise
from partwise.training.pipeline import Batch, TrainingSet, Views


class MixtureLoss(Objective):
    """Eq. 4 on the mixture; each expert's own loss, so that it is a sound judge alone; and NBDT's tree loss."""

    terms = ("loss", "accuracy")

    def __init__(self, network: Network, schedule: TuningSettings, tree: Tree | None) -> None:
        super().__init__()
        assert isinstance(network.encoder, IsolatedEncoder)
        self.backbone = network.encoder.backbone.unfreeze(schedule.frozen_blocks)
        self.encoder, self.head, self.schedule, self.tree = network.encoder, network.head, schedule, tree
        self.gate, self.tree_loss = network.recipe.gate, losses.TREE_LOSSES[network.recipe.hierarchy.loss]

    def extra_repr(self) -> str:
        return repr((self.gate.gamma, self.gate.dropout, self.gate.mixing, self.tree, self.tree_loss.__name__))

    def forward(self, batch: Batch, elapsed: float) -> Tensor:
        drop_path = batch.drop_path(self.schedule.drop_path, len(self.backbone.blocks))
        with hardware.mixed_precision():
            features, present = self.encoder.read(batch.pixels, batch.owner, drop_path)
        concepts = present.shape[1]
        kept = drop_concepts(present, batch.concept_noise[:, :concepts], self.gate.dropout)
        logits = self.head.experts(features)
        verdict = self.head(features, kept, logits)
        loss = gate_loss(verdict.logits, verdict.weights, batch.target, kept, self.gate.gamma)
        loss = loss + self.schedule.expert_weight * expert_loss(logits, batch.target, present) / concepts
        if self.tree and self.schedule.tree_weight:
            _, omega = losses.schedule(elapsed, self.schedule.tree_weight)
            loss = loss + omega * self.tree_loss(self.tree, verdict.logits, batch.label)
        return torch.stack([loss, batch.accuracy(verdict.logits)])


def tune_experts(network: Network, images: TrainingSet, done: int, tree: Tree | None) -> tuple[Curves, Tree | None]:
    """Trains the encoder and the head in place, through all but the first `done` stretches.

    Returns their curves, and the tree that they were supervised with, if any. `tree` is that of the stretches done.
    """
    recipe, curves = network.recipe, []
    schedules = recipe.tuning.schedules()
    for number, schedule in list(enumerate(schedules))[done:]:
        if schedule.tree_weight:
            tree = tree or grow_tree(network.head)
        stage = "Tuning the experts" + f", stretch {number + 1}" * (len(schedules) > 1)
        loss = MixtureLoss(network, schedule, tree)
        curves.append(optimise(stage, loss, as_scheduled(images, schedule), schedule, recipe.seed + number))
        round_as_stored(network)  # so a run that continues from a saved model starts where an unbroken one does
    return chained(curves), tree


def start_head(network: Network, images: TrainingSet) -> None:
    """Makes a new head ready for tuning."""
    recipe, head = network.recipe, network.head
    if recipe.tuning.start == "fitted":
        fit_starting_head(network, images)
    else:
        assert isinstance(network.encoder, IsolatedEncoder)
        first = recipe.tuning.schedules()[0]
        standardise_on_views(head.experts, network.encoder, Views(as_scheduled(images, first), first))
        head.log_temperature.data.fill_(-0.5 * math.log(recipe.partition.concepts))  # a mean is flatter than its terms


def fit_starting_head(network: Network, images: TrainingSet) -> None:
    """Fits experts and gate afresh, on the features that the encoder now gives."""
    recipe, head = network.recipe, network.head
    train = Extractor(network).extract(images.samples, "train").table
    # Tuning gives each expert a loss of its own, so each starts as a judge by itself.
    alone = recipe.experts.model_copy(update={"joint_ridges": (), "own_share": 0, "refit": False})

    def fitted() -> cache.Tensors:
        torch.manual_seed(recipe.seed)
        fit_mixture(head, recipe.model_copy(update={"experts": alone}), train)
        return head.state_dict()

    settings = (network.encoder.extra_repr(), alone, recipe.gate, recipe.seed)
    name = cache.key("fitted start", network.encoder, images.key(), settings)
    head.load_state_dict(cache.remembered(name, fitted))
