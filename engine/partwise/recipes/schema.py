"""Recipes: all that differs between one model and another."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

VERSION = 1
PATCH = 14  # pixels to a patch's side, for DINOv2
CELL = 4  # and for the convolutional experts

Weight = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[int, Field(ge=28, le=1036)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class About(Section):
    """The words that the pages use for this model."""

    title: str = ""  # empty: the model's folder name
    subject: str = "object"
    classes: str = "classes"
    notice: str = ""


class BackboneSettings(Section):
    name: str = "facebook/dinov2-small"  # on Hugging Face, or a folder with model.safetensors
    revision: str = "main"


class Schedule(Section):
    """How a network is trained on images."""

    epochs: float = Field(default=0, ge=0, le=100_000)
    batch: int = Field(default=32, ge=1)
    optimiser: Literal["adamw", "sgd", "muon"] = "adamw"
    learning_rate: float = Field(default=1e-4, gt=0, le=10)
    head_boost: float = Field(default=10, gt=0)  # new layers learn this many times faster than pretrained ones
    weight_decay: Weight = 0.05
    decay: Literal["linear", "none"] = "linear"
    augment: Share = 1.0  # the strength of zooms, turns and changes of light; flips are always on


class PartitionSettings(Schedule):
    concepts: int = Field(default=4, ge=2, le=8)
    size: Size = 224
    background: Literal["probe", "cluster", "none"] = "probe"
    seeded: bool = True  # false: the centres start at random, and the backbone trains with them
    occurrence_weight: Weight = 1.0
    names: tuple[str, ...] = ()  # empty: from keypoints, or else from where each concept lies
    named_by: str = "given in the recipe"


class Fitting(Section):
    """How a small layer is trained on cached features."""

    epochs: int = Field(default=20, ge=1, le=100_000)
    optimiser: Literal["adamw", "sgd"] = "adamw"
    learning_rate: float = Field(default=1e-3, gt=0, le=10)
    weight_decay: Weight = 0.05


class ExpertSettings(Fitting):
    isolated: bool = True  # false: the paper's pooled residual features
    crop: bool = True
    size: Size = 308
    layers: int = Field(default=4, ge=1, le=12)
    # A patch is read unless it is background with more than this probability.
    reach: float = Field(default=0.5, gt=0, lt=1)
    solver: Literal["discriminant", "descent"] = "discriminant"  # only descent uses the optimiser's settings
    # One per concept, larger for the weaker: the discriminants are then solved together, and not one by one.
    joint_ridges: tuple[Annotated[float, Field(ge=0.01, le=1e3)], ...] = ()
    mirror: bool = False  # each expert also reads its patches mirrored, and takes the mean
    refit: bool = False  # once the choices are made, fit on training and validation data together


class TuningSettings(Schedule):
    """Fine-tuning the experts' backbone, together with the experts and the gate."""

    # "backbone": a copy of it. "convolutional": a small network from scratch, for many tiny images.
    network: Literal["backbone", "convolutional"] = "backbone"
    depth: int | None = Field(default=None, ge=1)  # of the backbone's copy, in blocks
    sizes: tuple[Size, ...] = ()  # equal stretches of the run use these in turn; empty: experts.size
    patch_share: float = Field(default=1.0, gt=0, le=1)
    borrow_masks: bool = False  # for aligned images: partition a sample of them, and lend its masks to lookalikes


class GateSettings(Fitting):
    epochs: int = Field(default=10, ge=1, le=100_000)
    learning_rate: float = Field(default=5e-3, gt=0, le=10)
    mixing: Literal["logits", "probabilities"] = "logits"
    gamma: Weight = 1.0
    folds: int = Field(default=5, ge=1, le=20)  # 1: the gate learns from the experts' own training outputs
    dropout: float = Field(default=0.1, ge=0, lt=1)
    ablation: Literal["drop", "zero"] = "drop"  # how the report's curves take a concept away


class HierarchySettings(Fitting):
    learning_rate: float = Field(default=1e-4, gt=0, le=10)
    epochs: int = Field(default=5, ge=1, le=100_000)
    loss: Literal["soft", "hard"] = "soft"
    weights: tuple[Weight, ...] = ()  # final tree-loss weights to try
    tolerance: Share = 0.002  # the validation accuracy that tree supervision may cost


class Recipe(Section):
    version: Literal[1] = 1
    dataset: Literal["auto", "cub", "fer", "folders"] = "auto"
    finder: Literal["none", "faces"] = "none"
    seed: int = Field(default=0, ge=0, lt=2**31)
    about: About = About()
    backbone: BackboneSettings = BackboneSettings()
    partition: PartitionSettings = PartitionSettings()
    experts: ExpertSettings = ExpertSettings()
    tuning: TuningSettings = TuningSettings()
    gate: GateSettings = GateSettings()
    hierarchy: HierarchySettings = HierarchySettings()
    black_box: Schedule = Schedule()  # no epochs: a linear probe

    @property
    def patch(self) -> int:
        """The side, in pixels, of the patches that are dealt out to isolated experts."""
        return CELL if self.tuning.network == "convolutional" else PATCH

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        partition, experts = self.partition, self.experts
        sizes = [(partition.size, PATCH), *((size, self.patch) for size in (experts.size, *self.tuning.sizes))]
        for size, patch in sizes if experts.isolated else ():
            if size % patch:
                nearest = round(size / patch) * patch
                raise ValueError(f"a size must be a multiple of {patch}, and {size} is not; try {nearest}")
        if self.tuning.network == "convolutional" and (not self.tuning.epochs or experts.layers != 1):
            raise ValueError('tuning.network = "convolutional" needs tuning.epochs and experts.layers = 1')
        if partition.names and len(set(partition.names)) != partition.concepts:
            raise ValueError(f"partition.names needs {partition.concepts} different names")
        if len(experts.joint_ridges) not in (0, partition.concepts):
            raise ValueError(f"experts.joint_ridges needs {partition.concepts} numbers, or none")
        if not partition.seeded and (partition.background != "none" or not partition.epochs):
            raise ValueError('partition.seeded = false needs partition.epochs and partition.background = "none"')
        if self.tuning.epochs and (experts.crop or experts.refit or not experts.isolated):
            raise ValueError("tuning.epochs needs experts.isolated = true, crop = false and refit = false")
        if not experts.isolated and (experts.layers != 1 or experts.mirror):
            raise ValueError("experts.isolated = false needs experts.layers = 1 and mirror = false")
        if experts.layers > (self.tuning.depth or experts.layers):
            raise ValueError("experts.layers cannot be more than tuning.depth")
        return self
