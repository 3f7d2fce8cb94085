"""Every key of a recipe, with its default."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

VERSION = 3
PATCH = 14  # pixels to a patch's side, for DINOv2
CELL = 4  # and for the convolutional experts

Weight = Annotated[float, Field(ge=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[int, Field(ge=28, le=1036)]
Epochs = Annotated[float, Field(ge=0, le=100_000)]
Rate = Annotated[float, Field(gt=0, le=10)]
Probability = Annotated[float, Field(ge=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class About(Section):
    """The words that the pages use for this model."""

    title: str = ""  # empty: the model's folder name
    subject: str = "object"
    classes: str = "classes"
    notice: str = ""


class Preparation(Section):
    """What is done to every image first, whether it is a photo or comes from a data set."""

    size: Size | None = None  # resized to a square of this side
    grey: bool = False
    # Of the histogram. "found faces" is version 1's way: only faces that were cut out of a photo.
    equalise: bool | Literal["found faces"] = False


class BackboneSettings(Section):
    name: str = "facebook/dinov2-small"  # on Hugging Face, or a folder with model.safetensors
    revision: str = "main"


class Schedule(Section):
    """How a network is trained on images."""

    epochs: Epochs = 0
    batch: int = Field(default=32, ge=1)
    optimiser: Literal["adamw", "sgd", "muon"] = "adamw"
    learning_rate: Rate = 1e-4  # of the backbone's last block
    layer_decay: float = Field(default=1, gt=0, le=1)  # each block learns at this share of the next one's rate
    head_boost: float = Field(default=10, gt=0)  # new layers learn this many times faster than pretrained ones
    weight_decay: Weight = 0.05
    decay: Literal["linear", "none"] = "linear"
    augment: Share = 1.0  # the strength of zooms, turns and changes of light; flips are always on
    distort: Share = 0  # the strength of changes in aspect ratio, gamma and saturation
    equalise: Share = 0  # the share of views with an equalised histogram
    erase: Share = 0  # the share of views with a rectangle blanked
    mixup: Share = 0  # the share of views blended with another; for aligned images
    label_smoothing: Probability = 0


class FineTuning(Schedule):
    drop_path: Probability = 0  # stochastic depth, at the last block; it falls to 0 at the first
    frozen_blocks: int = Field(default=0, ge=0)  # the first ones stay as they are, which spares their backward pass


class PartitionSettings(Schedule):
    concepts: int = Field(default=4, ge=2, le=8)
    size: Size = 224
    # What no expert reads. "probe": all but an object in the middle. "salient": all but what the image is mostly
    # about. "cluster": the outermost cluster. "none": nothing. "auto": training chooses "probe", "salient" or "none".
    background: Literal["auto", "probe", "salient", "cluster", "none"] = "probe"
    seeded: bool = True  # false: the centres start at random, and the backbone trains with them
    seed_images: int = Field(default=600, ge=1, le=10_000)  # the most that seeding looks at
    blur: Share = 0  # how far each token is blended with its neighbours first, which keeps parts free of speckles
    # So many directions, in which tokens differ only by their place, are ignored. That keeps parts from being bands.
    position_directions: int = Field(default=0, ge=0, le=64)
    smoothing: float = Field(default=0.14, ge=0.01, le=0.5)  # the mean of Eq. 1's α; borders about one token wide
    # Each α is in proportion to its cluster's spread, to this power, so a compact part claims less around it.
    tightness: float = Field(default=0, ge=0, le=2)
    occurrence_weight: Weight = 1.0
    # A concept is not visible if it shows less than this share as clearly as the image's clearest. 0: it always is.
    visibility: Probability = 0
    least_foreground: Probability = 0  # where the probe finds less, its likeliest tokens fill this share of the image
    one_object: bool = False  # a second object, or a reflection, becomes background
    names: tuple[str, ...] = ()  # empty: from keypoints, or else from where each concept lies
    named_by: str = "given in the recipe"


class Fitting(Section):
    """How a small layer is trained on cached features."""

    epochs: int = Field(default=20, ge=1, le=100_000)
    optimiser: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Rate = 1e-3
    weight_decay: Weight = 0.05


class ExpertSettings(Fitting):
    isolated: bool = True  # false: the paper's pooled residual features
    crop: bool = True
    size: Size = 308
    layers: int = Field(default=4, ge=1, le=12)
    # A patch is read unless it is background with more than this probability.
    reach: float = Field(default=0.5, gt=0, lt=1)
    margin: float = Field(default=0.25, ge=-0.25, le=4)  # of the crop around the foreground, in partition tokens
    fewest_patches: int = Field(default=1, ge=1)  # a concept with fewer is not visible
    solver: Literal["discriminant", "descent"] = "discriminant"  # only descent uses the optimiser's settings
    # One per concept, larger for the weaker: the discriminants are then solved together, and not one by one.
    joint_ridges: tuple[Annotated[float, Field(ge=0.01, le=1e3)], ...] = ()
    own_share: Share = 0  # of each expert's own solution, mixed into the joint one, so that it judges well alone
    balanced: bool = False  # every class weighs the same, however few its images
    mirror: bool = False  # each expert also reads its patches mirrored, and takes the mean
    # Once the choices are made, fit on training and validation data together. Tuned experts are fitted anew.
    refit: bool = False


class Stretch(Section):
    """One of several runs in a row, each with its own schedule. What it leaves out is as in [tuning]."""

    epochs: Epochs = Field(gt=0)
    sizes: tuple[Size, ...] | None = None
    batch: int | None = Field(default=None, ge=1)
    learning_rate: Rate | None = None
    augment: Share | None = None
    distort: Share | None = None
    equalise: Share | None = None
    erase: Share | None = None
    mixup: Share | None = None
    drop_path: Probability | None = None
    frozen_blocks: int | None = Field(default=None, ge=0)
    tree_weight: Weight | None = None
    borrow_masks: bool | None = None


class TuningSettings(FineTuning):
    """Fine-tuning the experts' backbone, together with the experts and the gate."""

    # "backbone": a copy of it. "convolutional": a small network from scratch, for many tiny images.
    network: Literal["backbone", "convolutional"] = "backbone"
    depth: int | None = Field(default=None, ge=1)  # of the backbone's copy, in blocks
    start: Literal["zero", "fitted"] = "zero"  # "fitted": experts and gate are first fitted on frozen features
    sizes: tuple[Size, ...] = ()  # equal shares of the run use these in turn; empty: experts.size
    patch_share: float = Field(default=1.0, gt=0, le=1)  # the most of a view's patches that are read
    reach_jitter: float = Field(default=0, ge=0, le=10)  # masks are tighter or looser by up to this, in log-odds
    expert_weight: Weight = 0.5  # of the mean expert's own loss, beside the mixture's
    tree_weight: Weight = 0  # the final weight of NBDT's tree loss
    borrow_masks: bool = False  # for aligned images: partition a sample of them, and lend its masks to lookalikes
    stretches: tuple[Stretch, ...] = ()  # in place of `epochs`

    def schedules(self) -> list[Self]:
        """Each stretch's whole settings. There are none if the experts' backbone stays frozen."""
        changes = [stretch.model_dump(exclude_none=True) for stretch in self.stretches] or [{}] * (self.epochs > 0)
        return [self.model_copy(update=change | {"stretches": ()}) for change in changes]


class TeacherSettings(FineTuning):
    """A plain classifier, often on a larger backbone, whose beliefs soften the labels. No epochs leave it frozen."""

    name: str = ""  # as backbone.name; empty: no teacher
    revision: str = "main"
    size: Size = 224
    foreground_only: bool = False  # it reads just the patches that the experts share, which takes half the time
    share: Share = 0.5  # of each target
    temperature: float = Field(default=2, gt=0)


class BlackBoxSettings(FineTuning):
    """With no epochs, a linear probe."""

    crop: bool = True  # false: the probe reads the partition pass's summary of the whole image, which costs no pass
    pretrained: bool = False  # start from the pretrained backbone, even if the experts have tuned theirs
    like_experts: bool = False  # train it from the pretrained backbone, by [tuning] and with the teacher


class GateSettings(Fitting):
    epochs: int = Field(default=10, ge=1, le=100_000)
    learning_rate: Rate = 5e-3
    mixing: Literal["logits", "probabilities"] = "logits"
    gamma: Weight = 1.0
    folds: int = Field(default=5, ge=1, le=20)  # 1: the gate learns from the experts' own training outputs
    dropout: Probability = 0.1
    ablation: Literal["drop", "zero"] = "drop"  # how the report's curves take a concept away


class HierarchySettings(Fitting):
    learning_rate: Rate = 1e-4
    epochs: int = Field(default=5, ge=1, le=100_000)
    loss: Literal["soft", "hard"] = "soft"
    weights: tuple[Weight, ...] = ()  # final tree-loss weights to try
    tolerance: Share = 0.002  # the validation accuracy that tree supervision may cost


class Recipe(Section):
    version: Literal[3] = 3
    dataset: Literal["auto", "cub", "fer", "folders"] = "auto"
    finder: Literal["none", "faces"] = "none"
    seed: int = Field(default=0, ge=0, lt=2**31)
    about: About = About()
    preparation: Preparation = Preparation()
    backbone: BackboneSettings = BackboneSettings()
    partition: PartitionSettings = PartitionSettings()
    experts: ExpertSettings = ExpertSettings()
    tuning: TuningSettings = TuningSettings()
    teacher: TeacherSettings = TeacherSettings()
    gate: GateSettings = GateSettings()
    hierarchy: HierarchySettings = HierarchySettings()
    black_box: BlackBoxSettings = BlackBoxSettings()

    @property
    def expert_kind(self) -> Literal["pooled", "isolated", "convolutional"]:
        if not self.experts.isolated:
            return "pooled"
        return "convolutional" if self.tuning.network == "convolutional" else "isolated"

    @property
    def tuned(self) -> bool:
        """Whether the experts have a backbone of their own."""
        return bool(self.tuning.schedules())

    @property
    def keeps_tuned_head(self) -> bool:
        """Whether experts and gate stay as tuning left them, or are fitted on the features of all training images."""
        return self.tuned and not self.experts.refit

    @model_validator(mode="after")
    def _sizes_are_whole_patches(self) -> Self:
        own = [self.experts.size, *(size for schedule in self.tuning.schedules() for size in schedule.sizes)]
        patch = CELL if self.expert_kind == "convolutional" else PATCH
        sizes = [(self.partition.size, PATCH), (self.teacher.size, PATCH), *((size, patch) for size in own)]
        for size, patch in sizes if self.experts.isolated else ():
            if size % patch:
                nearest = round(size / patch) * patch
                raise ValueError(f"a size must be a multiple of {patch}, and {size} is not; try {nearest}")
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        partition, experts, tuning = self.partition, self.experts, self.tuning
        if tuning.network == "convolutional" and (not self.tuned or experts.layers != 1):
            raise ValueError('tuning.network = "convolutional" needs tuning.epochs and experts.layers = 1')
        if partition.names and len(set(partition.names)) != partition.concepts:
            raise ValueError(f"partition.names needs {partition.concepts} different names")
        if len(experts.joint_ridges) not in (0, partition.concepts):
            raise ValueError(f"experts.joint_ridges needs {partition.concepts} numbers, or none")
        if not partition.seeded and (partition.background != "none" or not partition.epochs):
            raise ValueError('partition.seeded = false needs partition.epochs and partition.background = "none"')
        if self.tuned and not experts.isolated:
            raise ValueError("tuning needs experts.isolated = true")
        if self.tuned and tuning.schedules()[0].tree_weight and tuning.start != "fitted":
            raise ValueError('a tree_weight in the first stretch needs tuning.start = "fitted", to grow the tree from')
        if not experts.isolated and (experts.layers != 1 or experts.mirror):
            raise ValueError("experts.isolated = false needs experts.layers = 1 and mirror = false")
        if experts.layers > (tuning.depth or experts.layers):
            raise ValueError("experts.layers cannot be more than tuning.depth")
        return self
