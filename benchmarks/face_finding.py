"""How often FER-2013 faces pasted into large frames are found, also when hard to see, and what a model then loses."""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import torch
from PIL import Image, ImageDraw

import partwise
from partwise.data import Sample, open_dataset
from partwise.data.files import scan
from partwise.errors import PartwiseError
from partwise.faces import find_faces
from partwise.faces.cover import find_cover
from partwise.faces.finder import search
from partwise.faces.geometry import overlap, scaled
from partwise.faces.views import view_face
from partwise.images import Box, load_photo

FRAME = (1024, 768)
SIDES = (64, 96, 144, 216, 320, 480)
FOUND_OVERLAP = 0.4  # intersection over union of the largest face found with the pasted one
LARGE_FRAME, SMALL_SIDE, GROUP = (4000, 3000), 80, 12
LEVEL_DEGREES = 25

Classifier = Callable[[Image.Image], str]


class Condition(NamedTuple):
    lean: int = 0  # degrees
    light: float = 1.0
    masked: bool = False


CONDITIONS = {
    "plain": Condition(),
    "a tenth of the light": Condition(light=0.1),
    "tilted by 45 degrees": Condition(lean=45),
    "upside down": Condition(lean=180),
    "behind a mask": Condition(masked=True),
}


class Trial(NamedTuple):
    """Of a face that was found."""

    overlap: float
    seconds: float
    level: bool
    covered: bool
    turned_away: bool
    right_as_crop: bool
    right_when_pasted: bool


def background(photos: Sequence[Path], rng: random.Random, size: tuple[int, int] = FRAME) -> Image.Image:
    """One of the photos; without any, soft patches of colour."""
    if photos:
        return load_photo(rng.choice(photos), max(size)).resize(size)
    return Image.frombytes("RGB", (8, 6), rng.randbytes(8 * 6 * 3)).resize(size, Image.Resampling.BICUBIC)


def paste(face: Image.Image, frame: Image.Image, side: int, condition: Condition, rng: random.Random) -> Box:
    left, top = rng.randint(0, frame.width - side), rng.randint(0, frame.height - side)
    face = face.resize((side, side), Image.Resampling.BICUBIC).convert("RGBA")
    if condition.masked:
        outline = [share * side for share in (0.14, 0.52, 0.86, 0.98)]
        ImageDraw.Draw(face).rounded_rectangle(outline, side / 6, rng.choice(["#9CC4E4", "#EEEEEE", "#202020"]))
    face = face.rotate(condition.lean, Image.Resampling.BICUBIC)
    frame.paste(face, (left, top), face)
    return Box(left, top, left + side, top + side)


def run_trial(
    sample: Sample, truth: str, side: int, condition: Condition, photos: Sequence[Path], classify: Classifier | None
) -> Trial | None:
    rng = random.Random(sample.name)
    face, frame = sample.image(), background(photos, rng)
    pasted = paste(face, frame, side, condition, rng)
    frame = frame.point(lambda shade: round(shade * condition.light))
    start = time.process_time()
    boxes = find_faces(frame)
    if not boxes or overlap(boxes[0], pasted) < FOUND_OVERLAP:
        return None
    view = view_face(frame, boxes[0])
    covered = view.check_cover and find_cover(view.crop) is not None
    seconds = time.process_time() - start
    level = abs((view.angle + condition.lean + 180) % 360 - 180) <= LEVEL_DEGREES
    right = [classify is not None and classify(image) == truth for image in (face, frame)]
    return Trial(overlap(boxes[0], pasted), seconds, level, covered, view.turned_away, *right)


def run_group(samples: Sequence[Sample], photos: Sequence[Path]) -> tuple[int, float]:
    """Small faces in a 12-megapixel frame: how many are found, and in what time."""
    rng = random.Random(samples[0].name)
    frame = background(photos, rng, LARGE_FRAME)
    pasted = [paste(sample.image(), frame, SMALL_SIDE, Condition(), rng) for sample in samples]
    image, start = load_photo(frame), time.process_time()
    boxes = [scaled(box, frame.width / image.width) for box in search(image, partial(load_photo, frame)).faces]
    seconds = time.process_time() - start
    return sum(any(overlap(box, face) >= FOUND_OVERLAP for box in boxes) for face in pasted), seconds


def load_classifier(name: str) -> Classifier:
    model = partwise.load(name)
    return lambda image: model.explain(image).class_name


def report(name: str, trials: Sequence[Trial | None], with_model: bool) -> None:
    found = [trial for trial in trials if trial]
    print(f"{name}: found {len(found) / len(trials):.1%} of {len(trials)}", flush=True)
    if not found:
        return
    mean = Trial(*map(statistics.fmean, zip(*found, strict=True)))
    print(f"  of those: level {mean.level:.1%}, called covered {mean.covered:.1%}, turned {mean.turned_away:.1%}")
    print(f"  mean overlap {mean.overlap:.2f}, mean processor time on one core {mean.seconds:.3f} s")
    if with_model:
        print(f"  accuracy: {mean.right_as_crop:.1%} as crops, {mean.right_when_pasted:.1%} pasted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="FER-2013, or a folder that holds it")
    parser.add_argument("--count", type=int, default=300, help="faces to paste")
    parser.add_argument("--split", choices=["val", "test"], default="test", help="tune on val only")
    parser.add_argument("--model", help="also measure this model's accuracy, such as: faces")
    parser.add_argument("--backgrounds", type=Path, help="photos without faces, for the frames")
    parser.add_argument("--faceless", type=Path, help="photos without faces, in which to count false ones")
    args = parser.parse_args()
    if args.count < 1:
        parser.error("--count must be at least 1")

    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    dataset = open_dataset(args.data, "fer")
    samples = dataset.split(args.split)
    chosen = random.Random(0).sample(samples, min(args.count, len(samples)))
    photos = scan(args.backgrounds).all_photos if args.backgrounds else []
    classify = load_classifier(args.model) if args.model else None
    for name, condition in CONDITIONS.items():
        trials = [
            run_trial(sample, dataset.classes[sample.label], SIDES[index % len(SIDES)], condition, photos, classify)
            for index, sample in enumerate(chosen)
        ]
        report(name, trials, with_model=classify is not None)
    found, seconds = zip(*(run_group(chosen[n : n + GROUP], photos) for n in range(0, len(chosen), GROUP)), strict=True)
    print(f"{SMALL_SIDE} px in 12 megapixels: found {sum(found) / len(chosen):.1%}, {statistics.fmean(seconds):.3f} s")
    if args.faceless:
        others = scan(args.faceless).all_photos
        others = random.Random(0).sample(others, min(args.count, len(others)))
        print(
            f"photos with a false face: {sum(bool(find_faces(load_photo(each))) for each in others)} of {len(others)}"
        )


if __name__ == "__main__":
    try:
        main()
    except PartwiseError as error:
        sys.exit(str(error))
