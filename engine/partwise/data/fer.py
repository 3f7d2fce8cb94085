"""FER-2013, from the challenge's CSV or from its copy in class folders."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from partwise.data.dataset import SPLITS, Dataset
from partwise.data.files import describe, find_broken, scan, subfolders
from partwise.data.labels import readable_labels
from partwise.data.layout import list_folders
from partwise.data.listing import split_named
from partwise.data.sample import DataError, Sample
from partwise.data.splits import complete_splits
from partwise.disk.tables import TableError, read_rows, top_rows

SIDE = 48
CSV_ORDER = ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral")
CLASSES = tuple(sorted(CSV_ORDER))
USAGES = {"training": "train", "publictest": "val", "privatetest": "test"}
_LABEL_OF_CODE = {float(code): CLASSES.index(name) for code, name in enumerate(CSV_ORDER)}


def read_fer_csv(path: Path, seed: int) -> Dataset:
    given: dict[str, list[Sample]] = {split: [] for split in SPLITS}
    for line, row in _rows(path):
        try:
            split = _parse_usage(row.get("usage", "Training"))
            label, pixels = _parse_emotion(row["emotion"]), _parse_pixels(row["pixels"])
        except DataError as error:
            raise DataError(f"{path}, row {line}: {error}") from None
        given[split].append(Sample(f"{split}/{len(given[split]):05d}", label, pixels))
    if not any(given.values()):
        raise DataError(f"{path} has a header but no rows.")
    return _dataset(path, given, seed, {})


def read_fer_folders(root: Path, seed: int) -> Dataset:
    """The copy's `test` folder mixes both test sets, so a file's name outranks its folder."""
    listing = list_folders(scan(root))
    given: dict[str, list[Sample]] = {split: [] for split in SPLITS}
    for entry in listing.entries:
        split = USAGES.get(entry.path.name.partition("_")[0].lower(), entry.split or "train")
        given[split].append(Sample(entry.name, CLASSES.index(entry.class_name.lower()), entry.path))
    broken = find_broken([sample for samples in given.values() for sample in samples], published=True)
    usable = {split: [s for s in samples if s.name not in broken] for split, samples in given.items()}
    return _dataset(root, usable, seed, listing.skipped | broken)


def is_folder_copy(root: Path) -> bool:
    """FER's seven classes, under split folders."""
    splits = {folder: split for folder in subfolders(root) if (split := split_named(folder.name))}
    names = {child.name.lower() for folder in splits for child in subfolders(folder)}
    return names == set(CLASSES) and "train" in splits.values()


def has_pixels_column(path: Path) -> bool:
    return any("pixels" in row for row in top_rows(path))


def _dataset(path: Path, given: dict[str, list[Sample]], seed: int, skipped: dict[str, str]) -> Dataset:
    try:
        splits = complete_splits(given, CLASSES, seed)
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    train, val, test = (splits[name] for name in SPLITS)
    return Dataset("fer", CLASSES, readable_labels(CLASSES), train, val, test, describe(skipped))


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row that is not blank, by lower-case column name, with its number as a spreadsheet shows it."""
    header: list[str] = []
    number = 0
    try:
        for number, cells in read_rows(path):
            if header:
                yield number, dict(zip(header, cells + [""] * len(header), strict=False))
            elif "pixels" in (names := [cell.lower() for cell in cells]):  # which may lie below a title
                _check_header(f"{path}, row {number}", header := names)
    except TableError as error:
        raise DataError(f"{path}: {error}") from error
    if not header:
        problem = "does not start with FER-2013's header: emotion,pixels,Usage" if number else "is empty"
        raise DataError(f"{path} {problem}.")


def _check_header(place: str, header: list[str]) -> None:
    if "emotion" not in header:
        raise DataError(
            f"{place}: there is no emotion column, so the images have no labels; use fer2013.csv or icml_face_data.csv."
        )
    # Under another name, the official split would be passed over, and test faces would be trained on.
    if "usage" not in header and (unknown := [name for name in header if name not in ("emotion", "pixels", "")]):
        raise DataError(f"{place}: there is no Usage column, so rename or remove the column {unknown[0]!r}.")


def _parse_usage(cell: str) -> str:
    if cell.lower() not in USAGES:
        raise DataError(f"the usage is {cell[:20]!r}, not Training, PublicTest or PrivateTest.")
    return USAGES[cell.lower()]


def _parse_emotion(cell: str) -> int:
    if not cell:
        raise DataError("the emotion is empty, so the image has no label.")
    if cell.lower() in CLASSES:
        return CLASSES.index(cell.lower())
    try:
        return _LABEL_OF_CODE[float(cell)]
    except (ValueError, KeyError):
        raise DataError(f"the emotion is {cell[:20]!r}, not a number from 0 to 6.") from None


def _parse_pixels(cell: str) -> np.ndarray:
    try:
        pixels = np.loadtxt([cell], dtype=np.uint8, comments=None, ndmin=1) if cell else np.empty(0)
    except ValueError:
        raise DataError("the pixels are not all whole numbers from 0 to 255, with spaces between.") from None
    if pixels.size != SIDE * SIDE:
        raise DataError(f"there are {pixels.size:,} pixels, not the {SIDE * SIDE:,} of a 48 × 48 face.")
    return pixels.reshape(SIDE, SIDE)
