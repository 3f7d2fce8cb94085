"""The paper's Figs. 3 and 5: a row for each photo, a column for each part, and last the whole partition."""

import contextlib
import html
import io
import os
import textwrap
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from partwise.charts import pictures
from partwise.disk.files import on_os_error, write_whole
from partwise.errors import PartwiseError
from partwise.explain.explanation import Explanation
from partwise.explain.palette import concept_colour
from partwise.explain.results import Concept
from partwise.explain.story import Story, signed
from partwise.images import data_url

MAX_ROWS = 50
FORMATS = ("png", "svg", "pdf")
CELL, GAP, TYPE, LINE = 120, 6, 14, 17  # in an SVG's pixels: a picture's side, the gap, the type's size and a line
SCALE = 3  # a PNG's pixels to one of those
FONTS = ("Arial.ttf", "arial.ttf", "LiberationSans-Regular.ttf", "DejaVuSans.ttf")  # Pillow's own has no accents


class Grid:
    """What `partwise.grid` returns. A notebook shows it."""

    def __init__(self, explanations: Explanation | Iterable[Explanation]) -> None:
        rows = list(islice(explanations, MAX_ROWS + 1)) if isinstance(explanations, Iterable) else [explanations]
        if not 0 < len(rows) <= MAX_ROWS or not all(isinstance(row, Explanation) for row in rows):
            raise PartwiseError(f"A grid takes from 1 to {MAX_ROWS} explanations, such as those of explain_many.")
        names = rows[0].card.concepts
        if any(row.card.concepts != names for row in rows):
            raise PartwiseError("A grid has a column for each part, so its explanations must have the same parts.")
        self._font = _font()
        self._pictures: list[tuple[int, int, Image.Image]] = []  # each with its left and top
        self._lines: list[tuple[int, int, str]] = []  # each with its middle and baseline
        self.width, self.height = GAP + (len(names) + 2) * (CELL + GAP), GAP
        self._add_texts(["photo", *names, "all parts"])
        keys = ["white", *map(concept_colour, range(len(names))), "white"]
        self._add_pictures([Image.new("RGB", (CELL * SCALE, 4 * SCALE), colour) for colour in keys])
        for row in rows:
            story = row.story
            rival = f" rather than {story.rival}" * (row.card.wrapped and row.decided)  # a pull is against one class
            remainder = f"no one part {signed(story.in_percent(story.remainder))}" * bool(story.remainder)
            self._add_pictures(pictures.lit_parts(row, CELL * SCALE))
            self._add_texts([story.brief + rival, *(_caption(story, each) for each in story.concepts), remainder])
            self.height += GAP

    def save(self, path: str | os.PathLike[str]) -> None:
        """As PNG, SVG or PDF, by the ending of the name."""
        path = Path(os.path.expanduser(path))  # noqa: PTH111  # Path's own raises on a name such as ~draft.png
        with on_os_error(f"{path} cannot be written"):
            write_whole(path, self.file(path.suffix[1:].lower()))

    def file(self, format: str) -> bytes:
        """Only an SVG keeps its text as text. The others are pictures of 300 dots to the inch."""
        if format not in FORMATS:
            raise PartwiseError("A grid is saved under a name that ends in .png, .svg or .pdf.")
        if format == "svg":
            return self._repr_svg_().encode()
        page, file = Image.new("RGB", (self.width * SCALE, self.height * SCALE), "white"), io.BytesIO()
        for x, y, picture in self._pictures:
            page.paste(picture, (x * SCALE, y * SCALE))
        for x, y, line in self._lines:
            ImageDraw.Draw(page).text((x * SCALE, y * SCALE), line, "black", self._font, "ms")
        page.save(file, format, dpi=(300, 300), quality=95)
        return file.getvalue()

    def _repr_svg_(self) -> str:
        images = (
            f'<image x="{x}" y="{y}" width="{picture.width / SCALE:g}" height="{picture.height / SCALE:g}" '
            f'xlink:href="{data_url(picture)}"/>'
            for x, y, picture in self._pictures
        )
        texts = (f'<text x="{x}" y="{y}">{html.escape(line)}</text>' for x, y, line in self._lines)
        return (
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
            f'width="{self.width}" height="{self.height}" viewBox="0 0 {self.width} {self.height}" '
            f'font-family="Arial, Helvetica, sans-serif" font-size="{TYPE}" text-anchor="middle">'
            f'<rect width="100%" height="100%" fill="white"/>{"".join([*images, *texts])}</svg>'
        )

    def _add_pictures(self, row: list[Image.Image]) -> None:
        for column, picture in enumerate(row):
            self._pictures.append((_middle(column) - picture.width // (2 * SCALE), self.height, picture))
        self.height += row[0].height // SCALE + GAP // 2

    def _add_texts(self, row: list[str]) -> None:
        columns = [self._wrapped(text) for text in row]
        for column, lines in enumerate(columns):
            self._lines += [(_middle(column), self.height + TYPE + n * LINE, line) for n, line in enumerate(lines)]
        self.height += LINE * max(map(len, columns)) + GAP

    def _wrapped(self, text: str) -> list[str]:
        """In the longest lines that fit a cell."""
        text = "".join(character if character.isprintable() else " " for character in text)  # as XML needs
        ways = (textwrap.wrap(text, length) for length in range(24, 1, -1))
        return next((lines for lines in ways if all(self._font.getlength(line) <= CELL * SCALE for line in lines)), [])


def _middle(column: int) -> int:
    return GAP + column * (CELL + GAP) + CELL // 2


def _caption(story: Story, concept: Concept) -> str:
    """The gate's weight. A wrapped classifier has no gate, so there it is the part's pull."""
    if concept not in story.heard:
        return story.figure(concept)
    figure = f"pull {story.figure(concept)}" if concept.weight is None else f"weight {concept.weight:.0%}"
    return "none found, " * concept.lacking + figure


def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in FONTS:
        with contextlib.suppress(OSError):
            return ImageFont.truetype(name, TYPE * SCALE)
    return ImageFont.load_default(TYPE * SCALE)
