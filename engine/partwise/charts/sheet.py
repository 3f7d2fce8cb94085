"""Sheets of photos: a model's partitions, whose key follows the concepts' names, and its shortcuts. Needs no torch."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from partwise.charts.theme import concept_colour
from partwise.checkpoint.folder import SHEET, picture_path
from partwise.disk.files import write_whole
from partwise.images import encode

SIDE, COLUMNS, KEY_HEIGHT = 180, 8, 36


def sheet(pictures: Sequence[Image.Image], names: Sequence[str]) -> bytes:
    """A JPEG: a grid of pictures over a key to the concepts' colours."""
    page = Image.new("RGB", (COLUMNS * SIDE, math.ceil(len(pictures) / COLUMNS) * SIDE + KEY_HEIGHT), "white")
    for index, picture in enumerate(pictures):
        row, column = divmod(index, COLUMNS)
        page.paste(_padded(picture), (column * SIDE, row * SIDE))
    return _with_key(page, names)


def redraw_key(folder: Path, names: Sequence[str]) -> None:
    if (path := picture_path(folder, SHEET)).is_file():
        with Image.open(path) as stored:
            page = stored.convert("RGB")
        write_whole(path, _with_key(page, names))


def _with_key(page: Image.Image, names: Sequence[str]) -> bytes:
    draw, font, left, top = ImageDraw.Draw(page), ImageFont.load_default(16), 8.0, page.height - KEY_HEIGHT
    draw.rectangle((0, top, *page.size), "white")
    for concept, name in enumerate(names):
        draw.rectangle((left, top + 10, left + 16, top + 26), concept_colour(concept))
        draw.text((left + 22, top + 9), name, "black", font)
        left += 46 + draw.textlength(name, font)
    return encode(page)


def captioned_rows(rows: Mapping[str, Sequence[Image.Image]]) -> bytes:
    """A JPEG: each row of pictures under its caption."""
    height = KEY_HEIGHT + SIDE
    page = Image.new("RGB", (max(4, *map(len, rows.values())) * SIDE, len(rows) * height), "white")
    for row, (caption, pictures) in enumerate(rows.items()):
        ImageDraw.Draw(page).text((2, row * height + 12), caption, "black", ImageFont.load_default(16))
        for column, picture in enumerate(pictures):
            page.paste(_padded(picture), (column * SIDE, row * height + KEY_HEIGHT))
    return encode(page)


def _padded(picture: Image.Image) -> Image.Image:
    return ImageOps.pad(picture, (SIDE - 4, SIDE - 4), color="white")
