"""Which part decides for a ResNet-50: `partwise.wrap` beside captum's Grad-CAM, occlusion, LIME and KernelSHAP.

python benchmarks/wrap.py --data DIR [--parts birds] [--photos 30]

Each method ranks the same parts of a test photo, the background among them, by what they do for the verdict's lead
over the runner-up. Whatever a method takes out becomes flat grey. A map is summed over each part, or averaged.
The judge takes each part out in two ways that no method used, by inpainting and by blurring, and averages the losses.
Times are the processor's seconds for a photo. Ours includes finding the parts, which the others are given.
"""

import argparse
import random
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import transformers
from captum.attr import KernelShap, LayerAttribution, LayerGradCam, Lime, Occlusion
from PIL import Image, ImageFilter, ImageOps
from scipy.stats import sem, spearmanr
from torchvision.transforms import v2

import partwise
from partwise.data import open_dataset
from partwise.evaluation.edits import scenery
from partwise.explain.wrapped import GREY
from partwise.runtime import hardware

SIDE = 224
GRID = 7  # LIME's segments along a side, which is as fine as Grad-CAM's map
LIME_SAMPLES, SHAP_SAMPLES = 200, 64
WINDOW, STRIDE = 48, 22  # of occlusion
BLUR = 1 / 16  # of the photo's side

prepare = v2.Compose(
    [
        v2.PILToTensor(),
        v2.Resize(SIDE),
        v2.CenterCrop(SIDE),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)


class Counted(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
        self.to(hardware.precision(), memory_format=torch.channels_last).eval()
        self.passes = 0

    def forward(self, pixels):
        self.passes += len(pixels)
        return self.network(pixels.to(hardware.precision(), memory_format=torch.channels_last)).logits.float()


def other_methods(network, pixels, parts, verdict, rival):
    """Each gives a map of pixels, but for SHAP, which is told the parts."""
    grey, layer = prepare(Image.new("RGB", (SIDE, SIDE), (GREY,) * 3))[None], network.network.resnet.encoder
    cells = torch.arange(SIDE) * GRID // SIDE
    segments, numbered = cells[:, None] * GRID + cells, parts.unique(return_inverse=True)[1]

    def lead(batch):
        logits = network(batch)
        return logits[:, verdict] - logits[:, rival]

    def grad_cam(function, target, relu):
        cam = LayerGradCam(function, layer.stages[-1]).attribute(pixels, target, relu_attributions=relu)
        return LayerAttribution.interpolate(cam.float(), (SIDE, SIDE), "bilinear")

    batched = {"baselines": grey, "perturbations_per_eval": 8}
    return {
        "Grad-CAM": lambda: grad_cam(network, verdict, relu=True),
        "Grad-CAM of the lead": lambda: grad_cam(lead, None, relu=False),
        "occlusion": lambda: Occlusion(lead).attribute(pixels, (3, WINDOW, WINDOW), (3, STRIDE, STRIDE), **batched),
        "LIME": lambda: Lime(lead).attribute(
            pixels, feature_mask=segments[None, None], n_samples=LIME_SAMPLES, **batched
        ),
        "KernelSHAP of our parts": lambda: KernelShap(lead).attribute(
            pixels, feature_mask=numbered[None, None], n_samples=SHAP_SAMPLES, **batched
        ),
    }


@torch.no_grad()
def judged(network, photo, masks, verdict, rival):
    """(parts,): the lead that is lost without each."""
    blurred, holes = photo.filter(ImageFilter.GaussianBlur(BLUR * photo.width)), list(map(Image.fromarray, masks))
    changed = [*(scenery(photo, hole) for hole in holes), *(Image.composite(blurred, photo, hole) for hole in holes)]
    logits = network(torch.stack([prepare(each) for each in (photo, *changed)]))
    leads = (logits[:, verdict] - logits[:, rival]).numpy()
    return leads[0] - leads[1:].reshape(2, -1).mean(axis=0)


def measure(network, model, photo):
    """By method: if its first part is the judge's, and beats the one nearest in area; rank correlation; cost."""

    def timed(work):
        passes, start = network.passes, time.process_time()
        return work(), (network.passes - passes, time.process_time() - start)

    def ours():
        explanation = model.explain(photo)
        return explanation, np.array(list(explanation.why_not(explanation.rival).values()))

    (explanation, margins), cost = timed(ours)
    (verdict, rival), present = explanation.ranking[:2], np.unique(explanation.mask)
    if len(present) < 3:
        return {}
    masks = explanation.mask == present[:, None, None]
    areas, parts = masks.sum(axis=(1, 2)), torch.from_numpy(explanation.mask[::2, ::2].copy())
    rankings = {"partwise.wrap": (margins[present], cost), "the largest part": (areas, (0, 0))}
    for name, method in other_methods(network, prepare(photo)[None].requires_grad_(), parts, verdict, rival).items():
        values, cost = timed(method)
        sums = np.array([float(values.detach()[0].mean(dim=0)[parts == k].sum()) for k in present])
        rankings[f"{name}, averaged"] = sums / masks[:, ::2, ::2].sum(axis=(1, 2)), cost
        if "SHAP" not in name:
            rankings[f"{name}, summed"] = sums, cost
    losses, rows = judged(network, photo, masks, verdict, rival), {}
    for name, (values, cost) in rankings.items():
        first = values.argmax()
        nearest = min(set(range(len(areas))) - {first}, key=lambda k: abs(areas[k] - areas[first]))
        correlation = np.nan_to_num(spearmanr(values, losses).statistic)
        rows[name] = (first == losses.argmax(), losses[first] > losses[nearest], correlation, *cost)
    return rows


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--data", type=Path, required=True, help="class folders, or CUB-200-2011")
    options.add_argument("--parts", help="a model that lends them; or else they are found in the training photos")
    options.add_argument("--photos", type=int, default=30)
    args, network = options.parse_args(), Counted()
    dataset = open_dataset(args.data)
    parts = args.parts or [each.source for each in dataset.train]
    model = partwise.wrap(network, network.network.config.id2label, parts, prepare)
    photos = [each.image() for each in random.Random(0).sample(dataset.test, args.photos)]
    model.explain(photos[0])  # which warms it up
    torch.manual_seed(0)
    results = defaultdict(list)
    for photo in photos:
        for name, row in measure(network, model, ImageOps.fit(photo, (2 * SIDE, 2 * SIDE))).items():
            results[name].append(row)
    ours = np.array(results["partwise.wrap"])
    print(f"{len(ours):3} photos{'':23}first  by area  correlation  less ours (±2 s.e.)  passes  seconds")
    for name, rows in results.items():
        first, by_area, correlation, passes, seconds = np.mean(rows, axis=0)
        gaps = np.array(rows)[:, 2] - ours[:, 2]
        figures = f"{first:4.0%} {by_area:8.0%} {correlation:12.2f} {gaps.mean():+13.2f} ± {2 * sem(gaps):.2f}"
        print(f"{name:34}{figures} {passes:7.0f} {seconds:8.2f}", flush=True)


if __name__ == "__main__":
    main()
