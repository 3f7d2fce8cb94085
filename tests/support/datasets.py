"""Tiny made-up data sets, in the layouts of the real ones."""

import zlib
from pathlib import Path

import numpy as np
from PIL import Image

CUB_CLASSES = ("001.Black_footed_Albatross", "002.Brewer_Blackbird")


def write_photo(path: Path) -> Path:
    """Noise that differs from path to path."""
    rng = np.random.default_rng(zlib.crc32("/".join(path.parts[-3:]).encode()))
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(rng.integers(0, 256, (24, 32, 3), np.uint8)).save(path, "JPEG")
    return path


def write_classes(root: Path, **counts: int) -> Path:
    for name, count in counts.items():
        for index in range(count):
            write_photo(root / name / f"{index}.jpg")
    return root


def write_cub(root: Path, train: int = 2, test: int = 2) -> Path:
    """Image n has the box (n, 2, 3, 4), and its two keypoints are (n, 7) and hidden."""
    rows = [
        (class_id, f"{name}/{split}_{index}.jpg", int(split == "train"))
        for class_id, name in enumerate(CUB_CLASSES, start=1)
        for split, count in (("test", test), ("train", train))
        for index in range(count)
    ]
    for _, name, _ in rows:
        write_photo(root / "images" / name)
    ids = range(1, len(rows) + 1)
    tables = {
        "classes.txt": [f"{n} {name}" for n, name in enumerate(CUB_CLASSES, start=1)],
        "images.txt": [f"{n} {rows[n - 1][1]}" for n in ids],
        "image_class_labels.txt": [f"{n} {rows[n - 1][0]}" for n in ids],
        "train_test_split.txt": [f"{n} {rows[n - 1][2]}" for n in ids],
        "bounding_boxes.txt": [f"{n} {n}.0 2.0 3.0 4.0" for n in ids],
        "parts/parts.txt": ["1 beak", "2 left eye"],
        "parts/part_locs.txt": [f"{n} 1 {n}.0 7.0 1\n{n} 2 0.0 0.0 0" for n in ids],
        "attributes.txt": ["1 has_bill_shape::dagger", "2 has_size::small"],
        "attributes/class_attribute_labels_continuous.txt": ["10.5 0.0", "20.0 100.0"],
    }
    for name, lines in tables.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("\n".join(lines) + "\n")
    return root


def landscape(seed: int, size: tuple[int, int] = (120, 90)) -> Image.Image:
    """Smooth like a photo, so that it survives resizing and JPEG."""
    coarse = np.random.default_rng(seed).integers(30, 200, (7, 9, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.LANCZOS)


def save(image: Image.Image, path: Path, **options) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)
    return path
