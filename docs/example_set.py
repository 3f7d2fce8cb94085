"""Draws the Train page's example set: three kinds of beetle, some with no label, and two under a wrong one.

python docs/example_set.py
"""

import math
import random
import zipfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

from partwise.images import encode

OUT = Path(__file__).parents[1] / "dashboard" / "partwise_dashboard" / "views" / "train" / "Beetles.zip"
KINDS = ("spotted", "striped", "horned")
LABELLED, UNLABELLED = 14, 14  # of each kind
SIDE, SAVED = 640, 224
DARK = (35, 28, 24)


def ground(chance: random.Random) -> Image.Image:
    tone = chance.choice([(150, 175, 120), (200, 185, 150), (165, 165, 160), (185, 200, 165)])
    blots = Image.new("RGB", (10, 10))
    blots.putdata([tuple(value + shade for value in tone) for shade in (chance.randint(-22, 22) for _ in range(100))])
    return blots.resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def beetle(kind: str, chance: random.Random) -> Image.Image:
    """Its colour, size and pose say nothing of its kind."""
    layer = Image.new("RGBA", (SIDE, SIDE))
    draw, x, half = ImageDraw.Draw(layer), SIDE // 2, chance.randint(88, 112)
    for side in (-1, 1):
        for y, reach in ((270, -70), (340, 10), (400, 90)):
            knee = x + side * (half + 35), y + reach // 3 + chance.randint(-12, 12)
            draw.line([(x, y), knee, (knee[0] + side * 35, y + reach)], DARK, 11, "curve")
        draw.line([(x + side * 20, 165), (x + side * 55, 125), (x + side * chance.randint(70, 100), 112)], DARK, 5)
        if kind == "horned":
            tip = chance.randint(55, 95)
            draw.line([(x + side * 22, 170), (x + side * 45, 115), (x + side * 12, tip)], DARK, 17, "curve")
    draw.ellipse((x - 42, 150, x + 42, 225), DARK)
    draw.ellipse((x - 72, 195, x + 72, 290), (62, 48, 40))
    colour = chance.choice([(200, 50, 35), (225, 150, 40), (215, 195, 70), (70, 150, 130), (160, 105, 60)])
    wings, outline = Image.new("RGB", layer.size, colour), Image.new("L", layer.size)
    marks = ImageDraw.Draw(wings)
    for number in range(chance.randint(2, 4)):
        across, y, radius = 22 + 20 * number, 310 + 48 * number, chance.randint(10, 19)
        for side in (-1, 1):
            if kind == "striped":
                marks.line(
                    [(x + side * across * 0.8, 250), (x + side * across * 1.1, 390), (x + side * across, 520)], DARK, 9
                )
            elif kind == "spotted":
                marks.circle((x + side * (48 + 16 * math.cos(2.6 * number)), y), radius, DARK)
    marks.line([(x, 250), (x, 520)], DARK, 4)
    ImageDraw.Draw(outline).ellipse((x - half, 255, x + half, 520), 255)
    layer.paste(wings, mask=outline)
    shift = chance.randint(-30, 30), chance.randint(0, 40)
    layer = layer.rotate(chance.uniform(-45, 45), Image.Resampling.BICUBIC, translate=shift)
    picture = ground(chance)
    picture.paste(DARK, (8, 10), layer.getchannel("A").filter(ImageFilter.GaussianBlur(10)).point(lambda v: v // 3))
    picture.paste(layer, mask=layer)
    return picture.resize((SAVED, SAVED), Image.Resampling.LANCZOS)


def main() -> None:
    chance = random.Random(2)  # with this seed, neither wrong label is set aside for testing
    drawn = [(kind, folder) for kind in KINDS for folder in [kind] * LABELLED + ["unlabelled"] * UNLABELLED]
    chance.shuffle(drawn)
    with zipfile.ZipFile(OUT, "w") as archive:
        for number, (kind, folder) in enumerate([*drawn, ("spotted", "striped"), ("horned", "spotted")], start=1):
            archive.writestr(zipfile.ZipInfo(f"{folder}/beetle {number}.jpg"), encode(beetle(kind, chance)))


if __name__ == "__main__":
    main()
