"""Deletion curves: how fast the verdict fades as the patches that a method ranks first are painted grey.

    python benchmarks/deletion.py --data DIR [--photos 30]

Every method explains the shipped bird model. The crop and the partition stay fixed, and only patches that an expert
reads are ranked, so that each method deletes the same area of the bird. Lower is better.
"""

import statistics
import sys
from collections import defaultdict
from collections.abc import Callable

import common
import torch
import torch.nn.functional as F
from captum.attr import LayerGradCam, Occlusion
from torch import Tensor, nn

import partwise
from partwise import Explanation
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import read_network
from partwise.evaluation.edits import GREY
from partwise.model.framing import BACKGROUND
from partwise.recipes.schema import PATCH

AREAS = (0.1, 0.25, 0.5, 0.75)
WINDOW = 4 * PATCH  # of occlusion
BLANK = GREY[0] / 255


class Reader(nn.Module):
    """From a crop's pixels to the classes' logits, under one partition."""

    def __init__(self, network: Network, assignment: Tensor) -> None:
        super().__init__()
        self.network, self.assignment = network, assignment

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network.head(*self.network.encoder.read(pixels, self.assignment.expand(len(pixels), -1, -1))).logits


Method = Callable[[Reader, Tensor, Explanation], Tensor]  # gives each patch's importance: (rows, columns)


def parts_by_share(reader: Reader, pixels: Tensor, explanation: Explanation) -> Tensor:
    return torch.tensor([concept.share for concept in explanation.concepts])[reader.assignment]


def grad_cam(reader: Reader, pixels: Tensor, explanation: Explanation) -> Tensor:
    """On the tokens that enter the blocks which the experts read. They lie sorted by concept, class tokens included."""
    encoder, channels_first = reader.network.encoder, nn.Identity()
    block = encoder.backbone.blocks[-encoder.layers - 1]
    with block.register_forward_hook(lambda _, __, tokens: channels_first(tokens.mT.requires_grad_()).mT):
        cam = LayerGradCam(reader, channels_first).attribute(pixels, explanation.index).detach().flatten()
    groups = torch.cat([torch.arange(encoder.concepts), reader.assignment.flatten()])
    order = groups.argsort(descending=True, stable=True)[: len(cam)]
    return torch.zeros(len(groups)).index_put((order,), cam)[encoder.concepts :].view_as(reader.assignment)


def occlusion(reader: Reader, pixels: Tensor, explanation: Explanation) -> Tensor:
    window = (3, WINDOW, WINDOW)
    drops = Occlusion(reader).attribute(pixels, window, window, BLANK, explanation.index)
    return F.avg_pool2d(drops, PATCH)[0, 0]


def at_random(reader: Reader, pixels: Tensor, explanation: Explanation) -> Tensor:
    return torch.rand(reader.assignment.shape)


METHODS: dict[str, Method] = {
    "Our parts, by share": parts_by_share,
    "Grad-CAM": grad_cam,
    "Occlusion": occlusion,
    "A random order": at_random,
}


@torch.no_grad()
def curve(reader: Reader, pixels: Tensor, importance: Tensor, verdict: int) -> list[float]:
    """The verdict's probability at each of AREAS."""
    read = reader.assignment != BACKGROUND
    order = importance.masked_fill(~read, -torch.inf).flatten().argsort(descending=True, stable=True)
    rank = order.argsort().view_as(read).repeat_interleave(PATCH, 0).repeat_interleave(PATCH, 1)
    deleted = [pixels.masked_fill(rank < round(area * int(read.sum())), BLANK) for area in AREAS]
    return [float(reader(crop).softmax(dim=1)[0, verdict]) for crop in deleted]


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--photos", type=int, default=30)
    args = options.parse_args()
    model, curves, whole = partwise.load("birds"), defaultdict(list), []
    network = read_network(model.folder, model.card).requires_grad_(False)  # plain, since Grad-CAM needs gradients
    torch.manual_seed(0)
    for photo in common.bird_photos(args.data, args.photos):
        explanation = model.explain(photo)
        evidence = explanation.evidence
        reader = Reader(network, torch.from_numpy(evidence.assignment))
        pixels = network.framing.pixels(evidence.photo, evidence.frame)[None]
        whole.append(explanation.probability)
        for name, method in METHODS.items():
            curves[name].append(curve(reader, pixels, method(reader, pixels, explanation), explanation.index))
    print(f"The verdict's mean probability is {statistics.fmean(whole):.0%}. With {AREAS} of the bird deleted:")
    for name, rows in curves.items():
        points, means = torch.tensor(rows).mean(dim=0), torch.tensor(rows).mean(dim=1)
        error = means.std() / len(means) ** 0.5
        print(f"{name:22}", *(f"{p:5.0%}" for p in points), f"  mean {means.mean():.0%}, standard error {error:.0%}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
