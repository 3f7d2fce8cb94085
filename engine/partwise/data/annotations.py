"""CUB's text tables, and the keypoints, boxes and attributes in them. Each is read when it is first needed."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from partwise.data.sample import DataError, Sample


class Annotations:
    def __init__(self, root: Path, image_ids: Mapping[str, int], class_ids: list[int]) -> None:
        self._root = root
        self._image_ids = image_ids  # by sample name
        self._class_ids = class_ids  # by label

    @cached_property
    def keypoint_names(self) -> tuple[str, ...]:
        return tuple(read_names(self._root / "parts" / "parts.txt").values())

    def keypoints(self, sample: Sample) -> np.ndarray:
        """(keypoints, 3): x and y in pixels of the original photo, and 1 if visible, else 0."""
        return self._record(self._keypoints, sample, "parts/part_locs.txt").copy()

    def box(self, sample: Sample) -> tuple[float, float, float, float]:
        """The bird's x, y, width and height, in pixels of the original photo. A few run past its edge."""
        x, y, width, height = self._record(self._boxes, sample, "bounding_boxes.txt").tolist()
        return x, y, width, height

    @cached_property
    def attribute_names(self) -> tuple[str, ...]:
        """Such as `has_bill_shape::dagger`. Caltech's archive has this table in the parent folder."""
        places = [folder / "attributes.txt" for folder in (self._root, self._root / "attributes")]
        places.append(self._root.resolve().parent / "attributes.txt")
        return tuple(read_names(next(filter(Path.is_file, places), places[0])).values())

    @cached_property
    def class_attributes(self) -> np.ndarray:
        """(classes, attributes): how often people saw each attribute in each class, in percent."""
        path = self._root / "attributes" / "class_attribute_labels_continuous.txt"
        table = read_numbers(path, len(self.attribute_names))
        if len(table) < max(self._class_ids):
            raise DataError(f"{path} has {len(table)} rows, too few for class {max(self._class_ids)}.")
        return table[np.array(self._class_ids) - 1]

    @cached_property
    def _keypoints(self) -> dict[int, np.ndarray]:
        path = self._root / "parts" / "part_locs.txt"
        table = read_numbers(path, 5)  # image, keypoint, x, y, visible
        keypoint = table[:, 1].astype(int) - 1
        if keypoint.min() < 0 or keypoint.max() >= len(self.keypoint_names):
            raise DataError(f"{path} has a keypoint that parts.txt does not name.")
        ids, image = np.unique(table[:, 0].astype(int), return_inverse=True)
        points = np.zeros((len(ids), len(self.keypoint_names), 3))
        points[image, keypoint] = table[:, 2:]
        return dict(zip(ids.tolist(), points, strict=True))

    @cached_property
    def _boxes(self) -> dict[int, np.ndarray]:
        return {int(row[0]): row[1:] for row in read_numbers(self._root / "bounding_boxes.txt", 5)}

    def _record(self, records: Mapping[int, np.ndarray], sample: Sample, table: str) -> np.ndarray:
        try:
            return records[self._image_ids[sample.name]]
        except KeyError:
            raise DataError(f"{self._root / table} has no row for {sample.name}.") from None


def read_names(path: Path) -> dict[int, str]:
    """A table of `<id> <text>`, where the text may hold spaces."""
    names = {}
    for number, line in enumerate(_lines(path), start=1):
        fields = line.split(maxsplit=1)
        if len(fields) == 2 and fields[0].isdecimal():
            names[int(fields[0])] = fields[1].strip()
        elif fields:
            raise DataError(f"{path}, row {number}: expected a number and a value, not {line[:40]!r}.")
    return names


def read_numbers(path: Path, columns: int) -> np.ndarray:
    """A table of numbers, as (rows, columns)."""
    try:
        table = np.loadtxt(_lines(path), ndmin=2)
    except ValueError as error:
        raise DataError(f"{path} is not a table of numbers ({str(error).rstrip('.')}).") from error
    if table.shape[1] != columns:
        raise DataError(f"{path} has {table.shape[1]} columns, not {columns}.")
    return table


def _lines(path: Path) -> list[str]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise DataError(f"{path} is not UTF-8 text.") from error
    except OSError as error:
        raise DataError(f"{path} cannot be read ({error.strerror}).") from error
    if not text.strip():
        raise DataError(f"{path} is empty.")
    return text.splitlines()
