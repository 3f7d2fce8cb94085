"""CUB-200-2011, in the layout of Caltech's archive."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from partwise.data.annotations import Annotations, read_names
from partwise.data.dataset import Dataset
from partwise.data.files import describe, find_broken
from partwise.data.labels import readable_labels
from partwise.data.sample import DataError, Sample
from partwise.data.splits import by_class, lot

VAL_PER_CLASS = 5


def read_cub(root: Path, seed: int) -> Dataset:
    """The official test set, and a validation set held out of the official training set."""
    class_names = read_names(root / "classes.txt")
    class_ids = sorted(class_names, key=class_names.__getitem__)
    classes = tuple(class_names[class_id] for class_id in class_ids)
    label_of = {str(class_id): label for label, class_id in enumerate(class_ids)}

    names = read_names(root / "images.txt")
    class_of = _column(root / "image_class_labels.txt", names, allowed=label_of)
    is_training = _column(root / "train_test_split.txt", names, allowed=("0", "1"))
    samples = {i: Sample(name, label_of[class_of[i]], root / "images" / name) for i, name in names.items()}

    broken = find_broken(list(samples.values()), published=True)
    usable = {i: sample for i, sample in samples.items() if sample.name not in broken}
    official = [sample for i, sample in usable.items() if is_training[i] == "1"]
    if not official:
        raise DataError(f"{root / 'images'} holds none of the training photos that images.txt lists.")
    held_out = _validation(official, seed)
    return Dataset(
        kind="cub",
        classes=classes,
        labels=readable_labels(classes),
        train=tuple(sample for sample in official if sample not in held_out),
        val=tuple(sample for sample in official if sample in held_out),
        test=tuple(sample for i, sample in usable.items() if is_training[i] == "0"),
        skipped=describe(broken),
        annotations=Annotations(root, {name: i for i, name in names.items()}, class_ids),
    )


def _column(path: Path, names: Mapping[int, str], allowed: Collection[str]) -> dict[int, str]:
    """A table with one of the allowed values for every image."""
    values = read_names(path)
    for image_id, name in names.items():
        if values.get(image_id) not in allowed:
            raise DataError(f"{path} has no valid row for image {image_id} ({name}).")
    return values


def _validation(samples: Sequence[Sample], seed: int) -> set[Sample]:
    """Five images of each class; of a small class a fifth, and never its only one."""
    chosen: set[Sample] = set()
    for members in by_class(samples).values():
        count = min(VAL_PER_CLASS, max(1, len(members) // 5), len(members) - 1)
        chosen.update(sorted(members, key=lambda sample: lot(sample.name.encode(), seed))[:count])
    return chosen
