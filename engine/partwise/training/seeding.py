"""Seeding the partition from a frozen backbone's tokens, with no labels at all."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from partwise.checkpoint.network import Network
from partwise.data import Dataset, Sample
from partwise.features import cache
from partwise.features.extraction import Extractor
from partwise.model.partition import Partition
from partwise.recipes.schema import PartitionSettings, Recipe
from partwise.training.foreground import border, central, passes, ridge, salient

POINTS = 20_000  # tokens given to k-means
RESTARTS = 6
LEAST_VARIANCE = 0.1  # of a cluster, which may hold a single token
WIDEST = 0.99  # the paper keeps α under 1
PROBE_SHARPNESS = 10.0
PROBE_MARGIN = 0.05  # leans to the foreground, to keep thin bills and tails
NOISE_GRAINS, NOISE_IMAGES = (1, 56, 112, 224), 4  # random pixels along a side, and images of each kind
_SEEDING_KEYS = {"background", "seed_images", "blur", "position_directions", "smoothing", "tightness"}


def seed_partition(network: Network, extractor: Extractor, dataset: Dataset) -> None:
    """In place, and from the cache where possible. The extractor serves only for its backbone."""
    recipe, settings = network.recipe, network.recipe.partition
    choices, marks = settings.model_dump(include=_SEEDING_KEYS), network.partitioner.partition.marks
    choices |= {"concepts": settings.concepts, "spots": settings.spots is True}
    name = cache.key("seeding", extractor.tokens_key, recipe.seed, choices, marks, cache.contents(dataset.train))
    if (weights := cache.read(name)) is None:
        tokens, summaries, _ = extractor.tokens(seeding_samples(recipe, dataset.train), "Seeding concepts")
        partition = Partition(tokens.shape[-1], settings)
        partition.marks = marks
        if partition.position is not None:
            noise = extractor.tokens(_noise_samples(), "Finding what tells position").tokens
            partition.position[:] = position_directions(noise)[: len(partition.position)]

        def fitted() -> cache.Tensors:
            generator = torch.Generator().manual_seed(recipe.seed)
            torch.randperm(len(dataset.train), generator=generator)  # the draw that chose the images
            return fit_partition(partition, tokens, summaries, generator).state_dict()

        weights = cache.remembered(name, fitted)
    network.partitioner.partition.load_state_dict(weights)


def start_at_seeds(network: Network, dataset: Dataset) -> None:
    """For a partition that is about to be trained, in place. Its last concept starts as the seeds' background."""
    recipe, settings = network.recipe, network.recipe.partition
    seeded = settings.model_copy(
        update={"seeded": True, "background": settings.start, "concepts": settings.concepts - 1}
    )
    extractor, samples = Extractor(network), seeding_samples(recipe, dataset.train)

    @torch.no_grad()
    def means() -> cache.Tensors:
        tokens, summaries, _ = extractor.tokens(samples, "Seeding concepts")
        generator = torch.Generator().manual_seed(recipe.seed)
        occurrence = fit_partition(Partition(tokens.shape[-1], seeded), tokens, summaries, generator)(tokens).occurrence
        shares = occurrence / occurrence.sum(dim=(0, 2, 3), keepdim=True)
        centres = torch.einsum("bkhw,bhwd->kd", shares, F.normalize(tokens, dim=-1))
        return {"centres": centres, "smoothing_logit": torch.full([settings.concepts], settings.smoothing).logit()}

    choices = seeded.model_dump(include=_SEEDING_KEYS | {"concepts"})
    name = cache.key("start", extractor.tokens_key, recipe.seed, choices, cache.contents(samples))
    network.partitioner.partition.load_state_dict(cache.remembered(name, means))


def seeding_samples(recipe: Recipe, samples: Sequence[Sample]) -> list[Sample]:
    order = torch.randperm(len(samples), generator=torch.Generator().manual_seed(recipe.seed))
    return [samples[index] for index in order[: recipe.partition.seed_images]]


def position_directions(noise: Tensor) -> Tensor:
    """(width, width), the strongest first. In images of noise, tokens differ by nothing but their position."""
    offsets = (noise - noise.mean(dim=(1, 2), keepdim=True)).unflatten(0, (-1, NOISE_IMAGES)).mean(dim=1).flatten(0, 2)
    return torch.linalg.eigh((offsets.T @ offsets).double()).eigenvectors.T.flip(0).float()


def _noise_samples() -> list[Sample]:
    rng = np.random.default_rng(0)
    pictures = (rng.integers(256, size=(n, n, 3), dtype=np.uint8) for n in NOISE_GRAINS for _ in range(NOISE_IMAGES))
    return [Sample("noise", 0, np.array(Image.fromarray(each).resize((224, 224)))) for each in pictures]


@torch.no_grad()
def fit_partition(partition: Partition, tokens: Tensor, summaries: Tensor, generator: torch.Generator) -> Partition:
    """tokens: (images, rows, columns, width). summaries: (images, width)."""
    if partition.probe is not None:
        inside = central(tokens)
        if partition.settings.background == "salient":
            inside = passes(tokens, inside) | passes(tokens, salient(tokens, summaries))
        weight, bias = ridge(tokens.flatten(0, 2), inside.flatten())
        partition.probe.weight[0] = PROBE_SHARPNESS * weight
        partition.probe.bias[0] = PROBE_SHARPNESS * (bias + PROBE_MARGIN)
    share = partition.foreground(tokens).flatten()
    order = torch.randperm(len(share), generator=generator)
    surest = order[share[order] >= min(0.9, float(share.topk(len(share) // 20 + 1).values[-1]))][:POINTS]
    points = torch.cat([partition.describe(some) for some in tokens.split(32)]).flatten(0, 2)[surest]
    partition.centres[:] = k_means(points, len(partition.centres), generator)
    partition.centres[:] = partition.centres[_reading_order(partition, tokens[:200])]
    partition.smoothing_logit[:] = smoothings(partition.centres, partition.settings).logit()
    return partition


def smoothings(centres: Tensor, settings: PartitionSettings) -> Tensor:
    """Eq. 1's α for each cluster. Tokens have unit length, so a cluster's variance is what its centre lacks of that."""
    spread = (1 - centres.square().sum(dim=1)).clamp(min=LEAST_VARIANCE).sqrt() ** settings.tightness
    return (settings.smoothing * spread / spread.mean()).clamp(max=WIDEST)


def k_means(points: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """The tightest of several runs."""
    from scipy.cluster.vq import kmeans

    seed = int(torch.randint(2**31, (), generator=generator))
    centres = torch.from_numpy(kmeans(points.numpy(), count, iter=RESTARTS, rng=seed)[0])
    return torch.cat([centres, points[: count - len(centres)]])  # SciPy drops a cluster that ran empty


def _reading_order(partition: Partition, tokens: Tensor) -> Tensor:
    """Clusters from top to bottom; where one is the background, that one, the most outlying, goes last."""
    nearest = torch.cdist(partition.describe(tokens).flatten(1, 2), partition.centres[None]).argmin(dim=-1)
    usual = (F.one_hot(nearest, len(partition.centres)) * partition.foreground(tokens).flatten(1, 2)).mean(dim=0)
    side = tokens.shape[1]
    height = torch.arange(side).repeat_interleave(side).float() @ usual / usual.sum(dim=0)
    if partition.settings.background == "cluster":
        height[usual[border(side).flatten()].sum(dim=0).argmax()] = torch.inf
    return height.argsort()
