"""On real test photos: does every card, bar and sentence agree with "Why not…", and what is the spot worth?

    python benchmarks/one_story.py --data DIR [--model birds] [--photos 200] [--sheet FILE.png]

The check of the story is the tests' own. The spot is erased, and so are as many patches of its part, drawn at random.
`--sheet` saves the first 30 spots, each beside its photo. The photos are drawn at random too.
"""

import random
import statistics
import sys
import time
from pathlib import Path
from typing import NamedTuple

import common
import numpy as np
from common import show
from PIL import Image, ImageDraw, ImageOps

import partwise
from partwise import Explanation, Model
from partwise.charts import pictures
from partwise.data import open_dataset
from partwise.explain.spot import Spot
from support.explanations import assert_one_story

ON_SHEET, COLUMNS, SIDE, CAPTION = 30, 4, 220, 30


class Erasure(NamedTuple):
    size: float  # in shares of the part
    by_spot: float  # in shares of the part's margin
    by_random: float


def margin_lost(model: Model, before: Explanation, concept: int, patches: np.ndarray) -> float:
    """By the route that the page's eraser takes, and not by the search's own figure."""
    after = Explanation(model, model.repaint(before.evidence, np.where(patches, -1, before.evidence.assignment)))
    terms = after.verdict.terms[0, concept]
    return 1 - float(terms[before.index] - terms[before.ranking[1]]) / before.concepts[concept].margin


def erase(model: Model, explanation: Explanation, spot: Spot, generator: np.random.Generator) -> Erasure:
    concept = model.card.concepts.index(spot.concept)
    own = explanation.evidence.assignment == concept
    scattered = np.zeros_like(own)
    scattered[own] = generator.permutation(spot.patches[own])
    losses = (margin_lost(model, explanation, concept, patches) for patches in (spot.patches, scattered))
    return Erasure(spot.patches.sum() / own.sum(), *losses)


def tile(explanation: Explanation, spot: Spot) -> Image.Image:
    picture = Image.new("RGB", (2 * SIDE + 10, SIDE + CAPTION), "white")
    for place, view in enumerate([explanation.evidence.seen, pictures.spot(explanation.evidence, spot.patches)]):
        picture.paste(ImageOps.pad(view, (SIDE, SIDE), color="white"), (place * SIDE, 0))
    caption = f"{explanation.label} rather than {explanation.story.rival}\n{spot.concept}: {spot.share:.0%}"
    ImageDraw.Draw(picture).text((0, SIDE), caption, "black")
    return picture


def save_sheet(tiles: list[Image.Image], path: Path) -> None:
    width, height = tiles[0].size
    sheet = Image.new("RGB", (COLUMNS * width, -(-len(tiles) // COLUMNS) * height), "white")
    for number, picture in enumerate(tiles):
        sheet.paste(picture, (number % COLUMNS * width, number // COLUMNS * height))
    sheet.save(path)


def main() -> int:
    options = common.parser(__doc__)
    options.add_argument("--model", default="birds")
    options.add_argument("--photos", type=int, default=200)
    options.add_argument("--sheet", type=Path)
    args = options.parse_args()
    model, generator = partwise.load(args.model), np.random.default_rng(0)
    dataset = open_dataset(args.data, model.card.dataset)
    disagreements, erasures, tiles, seconds = 0, [], [], []
    dissent: dict[bool, list[bool]] = {True: [], False: []}  # by whether the verdict is right
    for sample in random.Random(0).sample(dataset.test, args.photos):
        explanation = model.explain(sample.image())
        truth = model.card.classes.index(dataset.classes[sample.label])
        try:
            for rival in {explanation.ranking[1], explanation.ranking[-1], truth} - {explanation.index}:
                assert_one_story(explanation, rival)
        except AssertionError:
            disagreements += 1
            print(f"{sample.name}: {explanation.story.summary}")
        dissent[explanation.index == truth].append(bool(explanation.story.dissenters))
        start = time.perf_counter()
        spot = explanation.spot()
        seconds.append(time.perf_counter() - start)
        if spot:
            erasures.append(erase(model, explanation, spot, generator))
            if args.sheet and len(tiles) < ON_SHEET:
                tiles.append(tile(explanation, spot))
                save_sheet(tiles, args.sheet)

    show(f"Photos of {args.photos} whose sentence, bars or cards disagree", disagreements, under=0)
    show(f"A part dissents, in {len(dissent[False])} wrong verdicts", 100 * np.mean(dissent[False]), "%", over=50)
    show(f"A part dissents, in {len(dissent[True])} right verdicts", 100 * np.mean(dissent[True]), "%")
    size, by_spot, by_random = 100 * np.array(erasures).T
    unmarked = np.zeros(args.photos - len(erasures))
    show("Photos with a spot", 100 * len(erasures) / args.photos, "%")
    show("The spot's share of its part, median", np.median(size), "%")
    show("The spot's share of its part, largest", size.max(), "%", under=40)
    show("Margin lost without the spot, median", np.median(by_spot), "%", over=50)
    show("The same, with 0 for each photo that has no spot", np.median([*by_spot, *unmarked]), "%", over=50)
    show("Margin lost without as many random patches, median", np.median(by_random), "%")
    show("Finding the spot, median", statistics.median(seconds), "s", under=1)
    return bool(common.missed)


if __name__ == "__main__":
    sys.exit(main())
