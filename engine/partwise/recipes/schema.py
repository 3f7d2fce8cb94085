"""Every key of a recipe, with its default and its meaning. docs/recipe_keys.py makes the manual's page from this."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

VERSION = 4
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

    title: str = ""
    "The model's name. If empty, that of its folder."
    subject: str = "object"
    "What one photo shows, such as `bird`."
    classes: str = "classes"
    "What its classes are, such as `species`."
    notice: str = ""
    "A sentence that is shown on Explain and Compare."


class Preparation(Section):
    """What is done to every image first, whether it is a photo or comes from a data set."""

    size: Size | None = None
    "Resize it to a square of this side."
    grey: bool = False
    "Remove its colour."
    equalise: bool | Literal["found faces"] = False
    'Equalise its histogram. With `"found faces"`, only that of a face which is cut out of a photo.'


class BackboneSettings(Section):
    """The pretrained network that turns an image into tokens."""

    name: str = "facebook/dinov2-small"
    "A DINOv2 without register tokens, or a torchvision ResNet: on Hugging Face, or a folder with `model.safetensors`."
    revision: str = "main"
    "Its branch or commit on Hugging Face."


class Schedule(Section):
    """How a network is trained on images."""

    epochs: Epochs = 0
    "Passes over the training images. With 0, the network stays frozen."
    batch: int = Field(default=32, ge=1)
    "Images in one step, of all processes together."
    optimiser: Literal["adamw", "sgd", "muon"] = "adamw"
    "Muon takes the backbone's matrices, and leaves the rest to AdamW."
    learning_rate: Rate = 1e-4
    "That of the backbone's last block."
    layer_decay: float = Field(default=1, gt=0, le=1)
    "Each block learns at this fraction of the next one's rate."
    head_boost: float = Field(default=10, gt=0)
    "New layers learn this many times faster than pretrained ones."
    weight_decay: Weight = 0.05
    "The optimiser's weight decay."
    decay: Literal["linear", "none"] = "linear"
    "Whether the learning rate warms up and then falls to zero."
    augment: Share = 1.0
    "The strength of random zooms, turns and changes of light. Flips are always on."
    distort: Share = 0
    "The strength of random changes in aspect ratio, gamma and saturation."
    equalise: Share = 0
    "The fraction of training views with an equalised histogram."
    erase: Share = 0
    "The fraction of views with a rectangle blanked."
    mixup: Share = 0
    "The fraction of views that are blended with another. It suits aligned images."
    label_smoothing: Probability = 0
    "The fraction of each target that is spread over all classes."


class FineTuning(Schedule):
    """How a backbone is tuned."""

    drop_path: Probability = 0
    "Stochastic depth at the last block. It falls to 0 at the first."
    frozen_blocks: int = Field(default=0, ge=0)
    "So many of the first blocks are not trained. With pooled experts and `augment = 0`, what they give is cached."


class PartitionSettings(Schedule):
    """How an image is cut into concepts. With `epochs`, Eq. 1 is also trained, on a classifier's loss plus Eq. 2."""

    concepts: int = Field(default=4, ge=2, le=8)
    "From 2 to 8, since more colours cannot be told apart."
    size: Size = 224
    "The side of the square that the partition's pass reads, in pixels."
    background: Literal["auto", "probe", "salient", "cluster", "none"] = "probe"
    """What no expert reads. `probe`: all but an object in the middle. `salient`: all but what the image is mostly
    about. `cluster`: the outermost cluster. `none`: nothing. `auto`: training chooses `probe`, `salient` or `none`."""
    spots: bool | Literal["auto"] = False
    """Whether the last concept is something that only some images show, such as lesions. `auto`: training adds such a
    concept where the images have one."""
    ignored: tuple[int, ...] = ()
    "Concepts that are never read, counted from 1."
    seeded: bool = True
    "Whether k-means finds the concepts. If not, they are trained together with the backbone, as in the paper."
    start: Literal["random", "probe", "cluster"] = "random"
    """Where concepts that are not `seeded` start. With `probe` or `cluster`, at the mean tokens of that kind of
    background and of the parts that k-means finds within it. Tokens are then scaled to unit length."""
    seed_images: int = Field(default=600, ge=1, le=10_000)
    "The most images that k-means looks at."
    blur: Share = 0
    "How far each token is blended with its neighbours first, which keeps parts free of speckles."
    position_directions: int = Field(default=0, ge=0, le=64)
    "So many directions, in which tokens differ only by their place, are ignored. That keeps parts from being bands."
    smoothing: float = Field(default=0.14, ge=0.01, le=0.5)
    "The mean of Eq. 1's α. The default gives borders about one token wide."
    tightness: float = Field(default=0, ge=0, le=2)
    "Each α grows with its cluster's spread, to this power, so that a compact part such as a bill claims less."
    occurrence_weight: Weight = 1.0
    "The weight of Eq. 2."
    visibility: Probability = 0
    """A concept becomes background if its best token matches it less than this fraction as well as that of the image's
    best-matched concept does. Each match is taken relative to its median in training."""
    least_foreground: Probability = 0
    "Where less foreground is found, the likeliest tokens fill this fraction of the image."
    one_object: bool = False
    "Whether a second object, or a reflection, becomes background."
    names: tuple[str, ...] = ()
    "The concepts' names. If empty, they come from keypoints, or else from where each concept lies."
    named_by: str = "given in the recipe"
    "Where those names came from, for the pages to say."

    @property
    def clusters(self) -> int:
        """The concepts that Eq. 1 tells apart."""
        return self.concepts - (self.spots is True)

    @property
    def subject_maps(self) -> slice:
        """Of an image's occurrence maps: the subject's parts, and then the background, even where that is a concept."""
        return slice(self.concepts + (self.seeded or self.start == "random"))


class Fitting(Section):
    """How a small layer is trained on cached features."""

    epochs: int = Field(default=20, ge=1, le=100_000)
    "Passes over the cached features. A small data set gets at least 150 steps."
    optimiser: Literal["adamw", "sgd"] = "adamw"
    "With AdamW, the learning rate falls to zero."
    learning_rate: Rate = 1e-3
    "The learning rate at the start."
    weight_decay: Weight = 0.05
    "The optimiser's weight decay."


class ExpertSettings(Fitting):
    """What each expert reads, and how it is fitted."""

    isolated: bool = True
    "Whether a second pass reads each concept's patches alone. If not, experts get the paper's pooled features."
    crop: bool = True
    "Whether the foreground is cropped and enlarged first."
    size: Size = 308
    "The crop has about (size / 14)² patches."
    layers: int = Field(default=4, ge=1, le=12)
    "How many of the last blocks give features."
    reach: float = Field(default=0.5, gt=0, lt=1)
    "A patch is read unless it is background with more than this probability."
    margin: float = Field(default=0.25, ge=-0.25, le=4)
    "The crop's room around the foreground, in the partition's tokens."
    fewest_patches: int = Field(default=1, ge=1)
    "A concept with fewer patches counts as not visible."
    solver: Literal["discriminant", "descent"] = "discriminant"
    "Linear discriminant analysis, or gradient descent. Only descent uses the optimiser's keys."
    joint_ridges: tuple[Annotated[float, Field(ge=0.01, le=1e3)], ...] = ()
    "One ridge for all concepts, or one for each, larger for weaker ones. The discriminants are then solved together."
    own_share: Share = 0
    "How much of each expert's separate solution is mixed into the joint one, so that it also judges well alone."
    balanced: bool = False
    "Whether every class weighs the same, however few its images."
    mirror: bool = False
    "Whether each expert also reads its patches mirrored, and takes the mean."
    refit: bool = False
    "Whether the experts are at last fitted anew, on training and validation images together."


class TuningStage(Section):
    """One of several tuning stages in a row. A key that it leaves out is as in `[tuning]`."""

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
    """Fine-tuning the backbone: with isolated experts and their gate, or for pooled experts with the partition."""

    network: Literal["backbone", "convolutional"] = "backbone"
    "A copy of the backbone, or a small network that is trained from scratch, for many tiny images."
    depth: int | None = Field(default=None, ge=1)
    "The copy keeps only so many blocks."
    start: Literal["zero", "fitted"] = "zero"
    "With `fitted`, experts and gate are first fitted on frozen features, which suits few images in many classes."
    sizes: tuple[Size, ...] = ()
    "Image sizes for equal parts of the run. Small ones first save time. If empty, the size that the experts read."
    patch_share: float = Field(default=1.0, gt=0, le=1)
    "The largest fraction of a view's patches that is read."
    reach_jitter: float = Field(default=0, ge=0, le=10)
    "Masks are randomly tighter or looser by up to this, in log-odds."
    expert_weight: Weight = 0.5
    "The weight of the experts' own cross-entropy, beside Eq. 4."
    tree_weight: Weight = 0
    "The final weight of NBDT's tree loss."
    borrow_masks: bool = False
    """For aligned images such as faces: only 2,000 training images are partitioned, and each other one gets the mean
    mask of the 6 most like it. Such masks are blurrier, so this suits early stages."""
    stretches: tuple[TuningStage, ...] = ()
    "Several stages in a row, in place of `epochs`. Each has its own warm-up and decay."

    def schedules(self) -> list[Self]:
        """Each stretch's whole settings. There are none if the experts' backbone stays frozen."""
        changes = [stretch.model_dump(exclude_none=True) for stretch in self.stretches] or [{}] * (self.epochs > 0)
        return [self.model_copy(update=change | {"stretches": ()}) for change in changes]


class TeacherSettings(FineTuning):
    """A plain classifier, often on a larger backbone, whose probabilities soften the labels during tuning."""

    name: str = ""
    "Its backbone, as `backbone.name`. If empty, there is no teacher."
    revision: str = "main"
    "Its branch or commit on Hugging Face."
    size: Size = 224
    "The size of the crop that it reads."
    foreground_only: bool = False
    "Whether it reads only the patches that the experts get, which takes half the time."
    share: Share = 0.5
    "The fraction of each target that comes from the teacher."
    temperature: float = Field(default=2, gt=0)
    "Its logits are divided by this."


class BlackBoxSettings(FineTuning):
    """The plain classifier that the model is compared with. With no `epochs`, it is a linear probe."""

    crop: bool = True
    "Whether the probe reads the experts' crop. If not, it reads the summary of the whole image, which costs no pass."
    pretrained: bool = False
    "Whether it starts from the pretrained backbone, even if the experts have tuned theirs."
    like_experts: bool = False
    "Whether it is tuned just as the experts were. That doubles the run, and is the only fair match for a tuned model."


class GateSettings(Fitting):
    """The small network that weighs the experts."""

    epochs: int = Field(default=10, ge=1, le=100_000)
    learning_rate: Rate = 5e-3
    mixing: Literal["logits", "probabilities"] = "logits"
    "What Eq. 3 adds up. Only logits let a verdict be split among the concepts exactly."
    gamma: Weight = 1.0
    "Eq. 4's γ, which pulls the weights towards being equal."
    folds: int = Field(default=5, ge=1, le=20)
    "The gate learns from logits out of so many folds. With 1, from the experts' answers on their own images."
    dropout: Probability = 0.1
    "How often a concept is hidden from the gate while it learns."
    ablation: Literal["drop", "zero"] = "drop"
    "Whether the report's curves take a concept away by hiding it, or by setting its features to zero."


class HierarchySettings(Fitting):
    """Tree supervision. The tree's own layer is always fitted; the optimiser's keys serve only `weights`."""

    learning_rate: Rate = 1e-4
    epochs: int = Field(default=5, ge=1, le=100_000)
    loss: Literal["soft", "hard"] = "soft"
    "Which of NBDT's two tree losses is used."
    weights: tuple[Weight, ...] = ()
    "Weights of the tree loss with which to try fine-tuning the experts too."
    tolerance: Share = 0.002
    "The validation accuracy that this may cost. The largest weight within it is kept."


class Recipe(Section):
    """The top of the file. `base` may also stand here, to start from a built-in recipe."""

    version: Literal[4] = 4
    "The format's version. A file without one is of version 1."
    dataset: Literal["auto", "cub", "fer", "folders"] = "auto"
    "The kind of data that `--data` must hold."
    finder: Literal["none", "faces"] = "none"
    "Whether faces are first found in a photo, and cut out."
    seed: int = Field(default=0, ge=0, lt=2**31)
    "The seed of every random choice, splits included."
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

    def with_partition(self, **changes: object) -> Self:
        return self.model_copy(update={"partition": self.partition.model_copy(update=changes)})

    @property
    def expert_kind(self) -> Literal["pooled", "isolated", "convolutional"]:
        if not self.experts.isolated:
            return "pooled"
        return "convolutional" if self.tuning.network == "convolutional" else "isolated"

    @property
    def tuned(self) -> bool:
        """Whether the experts have a backbone of their own."""
        return self.experts.isolated and bool(self.tuning.schedules())

    @property
    def partition_tuning(self) -> list[TuningSettings]:
        """Pooled experts have no backbone of their own, so for them `[tuning]` tunes the partition's."""
        return [] if self.experts.isolated else self.tuning.schedules()

    @property
    def is_frozen(self) -> bool:
        """Whether no image's features depend on any label, so that the experts can be fitted again without it."""
        return self.experts.isolated and not (self.tuned or self.partition.epochs)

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
        if len(experts.joint_ridges) not in (0, 1, partition.concepts):
            raise ValueError(f"experts.joint_ridges needs {partition.concepts} numbers, one, or none")
        if not set(partition.ignored) < set(range(1, partition.concepts + 1)):
            raise ValueError(f"partition.ignored takes some of the numbers from 1 to {partition.concepts}, but not all")
        if (partition.spots is True or partition.ignored) and not self.is_frozen:
            raise ValueError("partition.spots and partition.ignored need isolated experts, and no epochs of training")
        if self.partition_tuning and (partition.seeded or partition.epochs):
            raise ValueError(
                "tuning needs experts.isolated = true, or partition.seeded = false and no partition.epochs"
            )
        if not partition.seeded and (partition.background != "none" or not (partition.epochs or self.partition_tuning)):
            raise ValueError('partition.seeded = false needs partition.epochs and partition.background = "none"')
        if self.tuned and tuning.schedules()[0].tree_weight and tuning.start != "fitted":
            raise ValueError('a tree_weight in the first stretch needs tuning.start = "fitted", to grow the tree from')
        if not experts.isolated and (experts.layers != 1 or experts.mirror):
            raise ValueError("experts.isolated = false needs experts.layers = 1 and mirror = false")
        if experts.layers > (tuning.depth or experts.layers):
            raise ValueError("experts.layers cannot be more than tuning.depth")
        return self
