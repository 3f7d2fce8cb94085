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
from partwise.model.partition import Partition, gaussian_blur
from partwise.recipes.schema import PartitionSettings, Recipe

POINTS = 20_000  # tokens given to k-means
RESTARTS = 6
LEAST_VARIANCE = 0.1  # of a cluster, which may hold a single token
WIDEST = 0.99  # the paper keeps α under 1
LIKE_THE_BORDER = 0.65  # cosine to some border token, above which a token is perch or scenery
PROBE_SHARPNESS = 10.0
PROBE_MARGIN = 0.05  # leans to the foreground, to keep thin bills and tails
TWO_MEANS_ROUNDS = 8
NOISE_GRAINS, NOISE_IMAGES = (1, 56, 112, 224), 4  # random pixels along a side, and images of each kind
_SEEDING_KEYS = {"concepts", "background", "seed_images", "blur", "position_directions", "smoothing", "tightness"}


def seed_partition(network: Network, extractor: Extractor, dataset: Dataset) -> None:
    """In place, in the network and in its extractor, and from the cache where possible."""
    recipe, settings = network.recipe, network.recipe.partition
    choices = settings.model_dump(include=_SEEDING_KEYS)
    name = cache.key("seeding", extractor.tokens_key, recipe.seed, choices, cache.contents(dataset.train))
    if (weights := cache.read(name)) is None:
        tokens, summaries, _ = extractor.tokens(seeding_samples(recipe, dataset.train), "Seeding concepts")
        partition = Partition(tokens.shape[-1], settings)
        if partition.position is not None:
            noise = extractor.tokens(_noise_samples(), "Finding what tells position").tokens
            partition.position[:] = position_directions(noise)[: len(partition.position)]

        def fitted() -> cache.Tensors:
            generator = torch.Generator().manual_seed(recipe.seed)
            torch.randperm(len(dataset.train), generator=generator)  # the draw that chose the images
            return fit_partition(partition, tokens, summaries, generator).state_dict()

        weights = cache.remembered(name, fitted)
    for partitioner in (network.partitioner, extractor.partitioner):
        partitioner.partition.load_state_dict(weights)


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
        is_salient = partition.settings.background == "salient"
        weight, bias = salient_probe(tokens, summaries) if is_salient else centre_probe(tokens)
        partition.probe.weight[0] = PROBE_SHARPNESS * weight
        partition.probe.bias[0] = PROBE_SHARPNESS * (bias + PROBE_MARGIN)
    tokens = partition.blurred(tokens)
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


def centre_probe(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """A linear test for "on the object", grown from the guess that objects lie in the middle."""
    side = tokens.shape[1]
    middle = slice(side * 3 // 8, side - side * 3 // 8)
    inner, border = tokens[:, middle, middle].flatten(0, 2), tokens[:, _border(side)].flatten(0, 1)
    border = border[:: max(len(border) // len(inner), 1)]
    weight, bias = _ridge(torch.cat([inner, border]), torch.arange(len(inner) + len(border)) < len(inner))
    # That probe has learnt position too. Each image's own look corrects it, and a second probe learns that.
    labels = [_grow(image, image @ weight + bias > 0) for image in tokens]
    return _ridge(tokens.flatten(0, 2), torch.stack(labels).flatten())


def salient_probe(tokens: Tensor, summaries: Tensor) -> tuple[Tensor, Tensor]:
    """A linear test for "what the image is about": the tokens that are most like their image's summary.

    Those are told from the rest by 2-means, in each image. The probe keeps what these splits have in common.
    """
    cosines = torch.einsum("nhwd,nd->nhw", tokens, F.normalize(summaries, dim=-1)) / tokens.norm(dim=-1)
    likeness = gaussian_blur(cosines[:, None]).flatten(1)
    like = likeness > likeness.mean(dim=1, keepdim=True)
    for _ in range(TWO_MEANS_ROUNDS):
        high, low = (likeness.where(side, torch.nan).nanmean(dim=1, keepdim=True) for side in (like, ~like))
        like = likeness > (high + low) / 2
    return _ridge(tokens.flatten(0, 2), like.flatten())


def _grow(tokens: Tensor, inside: Tensor) -> Tensor:
    """One image's foreground: two rounds of 2-means, less whatever also touches the border."""
    unit = F.normalize(tokens, dim=-1)
    for _ in range(2):
        inside = unit @ (F.normalize(unit[inside].sum(0), dim=0) - F.normalize(unit[~inside].sum(0), dim=0)) > 0
    return inside & ((unit @ unit[_border(len(unit))].T).amax(dim=-1) < LIKE_THE_BORDER)


def _ridge(points: Tensor, positive: Tensor, penalty: float = 0.1) -> tuple[Tensor, Tensor]:
    x, y = F.pad(points, (0, 1), value=1.0), positive.float() * 2 - 1
    solution = torch.linalg.solve(x.T @ x / len(x) + penalty * torch.eye(x.shape[1]), x.T @ y / len(x))
    return solution[:-1], solution[-1]


def _border(side: int) -> Tensor:
    return F.pad(torch.zeros(side - 2, side - 2, dtype=torch.bool), (1, 1, 1, 1), value=True)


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
        height[usual[_border(side).flatten()].sum(dim=0).argmax()] = torch.inf
    return height.argsort()
