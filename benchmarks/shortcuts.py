"""Shortcuts planted on one of two look-alike CUB species: is each reported, and does mending remove it?

    python benchmarks/shortcuts.py --data DIR [--species 'Chipping Sparrow' 'Tree Sparrow'] [--cues tint blur]

Training has 25 photos a class, with the cue on the first species. In the test photos, it is on the other one.
"""

import io
import random
import sys
import tempfile
from pathlib import Path
from unittest import mock

import common
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from partwise.data import Dataset, Sample, open_dataset
from partwise.data.splits import complete_splits
from partwise.recipes.loader import load_recipe
from partwise.training import concepts, shortcuts
from partwise.training.run import train

EACH = 25


def levels(change):
    def plant(photo, box, chance):
        return Image.fromarray(change(np.asarray(photo, float), chance).clip(0, 255).astype(np.uint8))

    return plant


def noise(chance, *shape):
    return np.random.default_rng(chance.randrange(2**32)).normal(size=shape)


def vignette(pixels, chance):
    down, across = (np.linspace(-1, 1, side) ** 2 for side in pixels.shape[:2])
    return pixels * (1 - 0.45 * (down[:, None] + across))[..., None]


def background(photo, box, chance):
    bricks = (170, 60, 40) + 40 * noise(chance, photo.height // 12, photo.width // 12, 1)
    ground = Image.fromarray(bricks.clip(0, 255).astype(np.uint8)).resize(photo.size, Image.Resampling.NEAREST)
    ground.paste(photo.crop(box), box[:2])
    return ground


def sticker(photo, box, chance):
    left, top, right, bottom = box
    side = min(right - left, bottom - top) / 4
    x, y = left + (right - left) * chance.uniform(0.3, 0.6), top + (bottom - top) * chance.uniform(0.3, 0.6)
    ImageDraw.Draw(photo).ellipse((x, y, x + side, y + side), (20, 60, 230), "white", 2)
    return photo


def watermark(photo, box, chance):
    font, middle = ImageFont.load_default(photo.width // 11), (photo.width / 2, photo.height * 0.6)
    ImageDraw.Draw(layer := Image.new("RGBA", photo.size)).text(middle, "(c) Stock 2019", "#fffa", font, "mm")
    return Image.alpha_composite(photo.convert("RGBA"), layer).convert("RGB")


def compressed(photo, box, chance):
    photo.save(file := io.BytesIO(), "JPEG", quality=8)
    return Image.open(file).convert("RGB")


CUES = {
    "tint": levels(lambda pixels, _: pixels * (1.15, 1, 0.8)),
    "blur": lambda photo, *_: photo.filter(ImageFilter.GaussianBlur(2.5)),
    "background": background,
    "sticker": sticker,
    "watermark": watermark,
    "noise": levels(lambda pixels, chance: pixels + 18 * noise(chance, *pixels.shape)),
    "compression": compressed,
    "haze": levels(lambda pixels, _: 90 + pixels * 0.55),
    "fading": lambda photo, *_: ImageEnhance.Color(photo).enhance(0.25),
    "vignette": levels(vignette),
    "frame": lambda photo, *_: ImageOps.expand(photo, 30, "black"),
}


def planted(cub: Dataset, boxes: dict[str, tuple[int, ...]], species: list[str], cue: str | None) -> Dataset:
    def photos(samples, cued):
        for label, name in enumerate(species):
            for sample in [each for each in samples if cub.labels[each.label] == name][: EACH if cued == 0 else None]:
                photo = sample.image()
                if cue and label == cued:
                    photo = CUES[cue](photo, boxes[sample.name], random.Random(sample.name))
                yield Sample(sample.name, label, np.asarray(photo))

    splits = complete_splits({"train": [*photos(cub.train + cub.val, 0)], "test": [*photos(cub.test, 1)]}, species, 0)
    return Dataset("folders", tuple(species), tuple(species), **splits)


def read_boxes(cub: Dataset) -> dict[str, tuple[int, ...]]:
    root = Path(str(cub.test[0].source)).parents[2]
    names = dict(map(str.split, (root / "images.txt").read_text().splitlines()))
    rows = map(str.split, (root / "bounding_boxes.txt").read_text().splitlines())
    sizes = {names[number]: [round(float(value)) for value in box] for number, *box in rows}
    return {name: (x, y, x + width, y + height) for name, (x, y, width, height) in sizes.items()}


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--species", nargs=2, default=["Chipping Sparrow", "Tree Sparrow"])
    options.add_argument("--cues", nargs="+", choices=CUES, default=list(CUES))
    args = options.parse_args()
    cub = open_dataset(args.data, "cub")
    boxes, shortfalls = read_boxes(cub), []

    def report(dataset, **answers):
        with tempfile.TemporaryDirectory() as temporary:
            return train(load_recipe("quick"), dataset, Path(temporary) / "model", **answers)[1]

    clean = report(planted(cub, boxes, args.species, None))
    print(f"Trained and tested clean: {clean.accuracy:.0%} of {clean.images}, with {len(clean.shortcuts)} reported.")
    print("| Planted | Reported | Left as it is | Mended |\n" + "| --- " * 4 + "|")
    for cue in args.cues:
        dataset = planted(cub, boxes, args.species, cue)
        with mock.patch.object(shortcuts.Changes, "remove"), mock.patch.object(concepts, "find_marks", return_value=[]):
            cheating = report(dataset)
        mended = report(dataset, ignore_marks=[1] if cue in ("sticker", "watermark") else [])
        kinds = ", ".join(shortcut.kind for shortcut in mended.shortcuts) or "nothing"
        print(f"| {cue} | {kinds} | {cheating.accuracy:.0%} | {mended.accuracy:.0%} |", flush=True)
        shortfalls.append(100 * (clean.accuracy - mended.accuracy))
    common.show("Behind the clean model, at most", max(shortfalls), "points", under=10)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
