"""Train the network of partwise.faces.cover: draw things over FER-2013's training faces, and learn where they lie.

    python scripts/train_cover.py --data DIR

It takes about six minutes of one core, and overwrites the weights in the package.
"""

import argparse
import random
from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw
from safetensors.torch import save_file
from tqdm import trange

from partwise.data import open_dataset
from partwise.faces.cover import GRID, WEIGHTS, CoverNet
from partwise.faces.crops import FACE_SIDE

SIDE = 96  # things are drawn at twice the crop's size
BATCH, BARE_SHARE, FORGIVEN = 64, 0.4, 3
between = random.uniform


def mask(draw: ImageDraw.ImageDraw) -> None:
    top, edge, cheeks, chin = between(43, 64), between(0, 20), between(0, 14), between(84, 104)
    half = [
        (48, top),
        (36, top + cheeks / 3),
        (edge, top + cheeks),
        (edge + between(0, 12), 80),
        (between(20, 36), chin),
    ]
    draw.polygon(half + [(SIDE - x, y) for x, y in reversed(half)], 255)


def sunglasses(draw: ImageDraw.ImageDraw) -> None:
    middle, apart, width, height = between(35, 42), between(16, 21), between(12, 18), between(8, 14)
    for x in (48 - apart, 48 + apart):
        draw.rounded_rectangle((x - width, middle - height, x + width, middle + height * 1.1), between(4, 14), 255)
    draw.line((6, middle - height / 2, 90, middle - height / 2), 255, random.randint(1, 5))


def hand(draw: ImageDraw.ImageDraw) -> None:
    """Fingers with gaps between them, across the mouth or an eye."""
    tips = complex(*random.choice([(48, 72), (48, 72), (30, 38), (66, 38)])) + complex(between(-6, 6), between(-6, 6))
    along, width = np.exp(1j * between(-0.4, np.pi + 0.4)), random.randint(9, 14)
    for finger in (-1.5, -0.5, 0.5, 1.5):
        tip = tips + along * (1j * finger * (width + 1) - between(10, 26))
        base = tips + along * (1j * finger * width + 70)
        draw.line((tip.real, tip.imag, base.real, base.imag), 255, width)
        draw.circle((tip.real, tip.imag), width / 2, 255)


def anything(draw: ImageDraw.ImageDraw) -> None:
    x, y, width, height = between(10, 86), between(20, 90), between(12, 50), between(9, 30)
    random.choice([draw.ellipse, draw.rectangle])((x - width, y - height, x + width, y + height), 255)


SHAPES: list[Callable[[ImageDraw.ImageDraw], None]] = [mask, mask, sunglasses, hand, anything]


def surface(shade: float, rng: np.random.Generator) -> np.ndarray:
    """Shading, and perhaps pleats or a pattern."""

    def waves(rows: int, columns: int, depth: float) -> np.ndarray:
        noise = rng.standard_normal((rows, columns), np.float32) * depth
        return cv2.resize(noise, (FACE_SIDE, FACE_SIDE), interpolation=cv2.INTER_CUBIC)

    rows, columns = random.choice([(24, 3), (16, 2), (8, 8), (16, 16), (32, 32)])
    return shade + (waves(3, 3, 20) + waves(rows, columns, random.choice([0, 8, 16, 35]))) * random.random()


def jolt(image: np.ndarray, degrees: float, shift: float, border: int) -> np.ndarray:
    matrix = cv2.getRotationMatrix2D((23.5, 23.5), between(-degrees, degrees), between(0.92, 1.1))
    matrix[:, 2] += between(-shift, shift), between(-shift, shift)
    return cv2.warpAffine(image, matrix, (FACE_SIDE, FACE_SIDE), borderMode=border)


def example(faces: Sequence[np.ndarray], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """An equalised face, and the covered share of each cell."""
    face = random.choice(faces)[:, :: random.choice([1, -1])].astype(np.float32)
    opacity = np.zeros_like(face)
    for shape in random.sample(SHAPES, random.choices([0, 1, 2], [BARE_SHARE, 0.9 - BARE_SHARE, 0.1])[0]):
        canvas = Image.new("L", (SIDE, SIDE))
        shape(ImageDraw.Draw(canvas))
        drawn = jolt(np.asarray(canvas.reduce(2), np.float32) / 255, 8, 1.5, cv2.BORDER_REPLICATE)
        skin = float(face[22:30, 12:36].mean())
        shade = {hand: skin * between(0.8, 1.25), sunglasses: between(0, 0.5) * skin}.get(shape, between(0, 255))
        shadow = cv2.GaussianBlur(drawn, (0, 0), 1) * between(0, 0.6)
        face = face * (1 - shadow) * (1 - drawn) + surface(shade, rng) * drawn
        opacity = np.maximum(opacity, drawn)
    both = np.dstack([face, opacity])
    if random.random() < 0.7:
        both = jolt(both, 10, 2.5, cv2.BORDER_REPLICATE)
    face = both[..., 0] + rng.standard_normal(face.shape, np.float32) * between(0, 2)
    shades = cv2.equalizeHist(face.clip(0, 255).astype(np.uint8))
    return shades, cv2.resize(both[..., 1], (GRID, GRID), interpolation=cv2.INTER_AREA)


def forgiving_loss(logits: torch.Tensor, covered: torch.Tensor, forgiven: int) -> torch.Tensor:
    """Some faces come with real hands or sunglasses, which are not marked. So the worst false alarms cost nothing."""
    losses = torch.nn.functional.binary_cross_entropy_with_logits(logits, covered, reduction="none")
    is_bare = covered == 0
    worst = (losses.detach() * is_bare).sum(dim=(1, 2)).topk(forgiven).indices
    is_forgiven = torch.zeros_like(is_bare).index_fill(0, worst, True) & is_bare
    return losses.masked_fill(is_forgiven, 0).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="FER-2013, or a folder that holds it")
    parser.add_argument("--steps", type=int, default=2500)
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    faces = [np.asarray(sample.image().convert("L")) for sample in open_dataset(args.data, "fer").split("train")]

    network = CoverNet().to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.02)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=args.steps)
    for step in (progress := trange(args.steps, mininterval=10)):
        examples = [example(faces, rng) for _ in range(BATCH)]
        shades, covered = (torch.from_numpy(np.stack(column)).float() for column in zip(*examples, strict=True))
        loss = forgiving_loss(network(shades), covered, FORGIVEN if step > args.steps // 4 else 0)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        progress.set_postfix(loss=loss.item(), refresh=False)
    save_file({name: value.contiguous() for name, value in network.state_dict().items()}, WEIGHTS, {"version": "1"})


if __name__ == "__main__":
    main()
