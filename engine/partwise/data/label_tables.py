"""Labels in a table beside the images, as Kaggle, Hugging Face and Roboflow ship them.

A column is known by what it holds: the images' names, the splits' names, or a few values that repeat.
"""

import csv
import json
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from partwise.data.files import Folder
from partwise.data.listing import AmbiguousData, Entry, Listing, relative_name, some_of, split_named, tidy
from partwise.data.sample import DataError
from partwise.disk.cells import fold

MAX_TABLE_BYTES = 200_000_000
PROBE_ROWS = 200  # that decide which column names the images
ONE_HOT = "one-hot"
_SPLIT_HEADERS = {"split", "set", "subset", "usage", "partition", "dataset", "data set"}
_LABEL_HEADERS = re.compile(r"(labels?|class(es)?|category|target|species|breed|diagnosis|dx|emotion)(name|id)?")


class _Row(NamedTuple):
    place: str  # the table and the row's number, as a spreadsheet shows it
    file: str
    image: Path | None
    split: str | None
    cells: dict[str, str]  # the other columns


class LabelTables:
    """The rows of every table under a folder that names its images."""

    def __init__(self, root: Folder) -> None:
        self.root = root
        self.unreadable: dict[str, str] = {}
        self.rows: list[_Row] = []
        self.sources: list[str] = []
        self.unused: list[str] = []  # tables that label none of the images
        # A competition's sample submission has the right columns, and made-up labels.
        paths = [path for folder in root.walk() for path in folder.tables if "submission" not in path.name.lower()]
        images = _Images(root.all_photos if paths else [], root.path)
        for path in paths:
            name = relative_name(path, root.path)
            try:
                rows = _rows(path, name, images)
            except DataError as error:
                self.unreadable[name] = str(error)
                continue
            if any(any(row.cells.values()) for row in rows):
                self.rows += rows
                self.sources.append(name)
            else:
                self.unused.append(name)
        self.columns = _label_columns(self.rows)
        if self.sources and not self.columns:
            self.unreadable[self.sources[0]] = "The table names the images, but has no column of labels."

    @property
    def choices(self) -> dict[str, str]:
        """The columns that may be the labels; those that are called so, if there are any."""
        return {
            column: f"{some_of(sorted(set(self.columns[column]) - {''}))}, from the column {column}"
            for column in self.named or self.columns
        }

    @property
    def named(self) -> list[str]:
        """Of `label_id` and `label_name`, which say the same, the one in words."""
        named = [name for name in self.columns if _LABEL_HEADERS.fullmatch(re.sub(r"[\W_]", "", fold(name)))]
        values = [self.columns[name] for name in named]
        if len(named) > 1 and len(set(zip(*values, strict=True))) == min(len(set(own)) for own in values):
            return [max(named, key=lambda name: sum(map(len, self.columns[name])))]
        return named or [ONE_HOT] * (ONE_HOT in self.columns)

    def listing(self, column: str | None = None) -> Listing:
        if column is None:
            if len(self.choices) > 1:
                raise AmbiguousData(f"Which column of {self.sources[0]} holds the classes?", self.choices)
            column = next(iter(self.choices))
        skipped, found = dict(self.unreadable), defaultdict(list)
        for row, label in zip(self.rows, self.columns[column], strict=True):
            if row.image is None:
                skipped[row.place] = f"No one image is called {row.file!r}."
            elif label:
                found[row.image].append((label, row.split))
        entries = []
        for image, said in sorted(found.items()):
            name, labels = relative_name(image, self.root.path), sorted({label for label, _ in said})
            if len(labels) > 1:
                skipped[name] = f"The image has several labels: {some_of(labels)}."
            else:
                entries.append(Entry(name, next((split for _, split in said if split), None), labels[0], image))
        for folder in self.root.walk():
            unlabelled = [photo for photo in folder.photos if photo not in found]
            if len(unlabelled) > 10:
                skipped[relative_name(folder.path, self.root.path) or "."] = f"{len(unlabelled):,} files have no label."
            else:
                skipped |= {relative_name(photo, self.root.path): "The file has no label." for photo in unlabelled}
        source = "the columns of ones and zeros" if column == ONE_HOT else f"the column {column}"
        return Listing(entries, skipped, f"The classes come from {source} in {some_of(self.sources)}.")


class _Images:
    """Finds an image from a cell: a path, a file's name, or the name without its ending."""

    def __init__(self, photos: Sequence[Path], root: Path) -> None:
        self.root = root
        self._by_name, self._by_stem = defaultdict(list), defaultdict(list)
        for photo in photos:
            self._by_name[fold(photo.parent.name), fold(photo.name)].append(photo)
            self._by_name["", fold(photo.name)].append(photo)
            self._by_stem[fold(photo.stem)].append(photo)

    def has_name(self, cell: str) -> bool:
        return ("", _steps(cell)[-1]) in self._by_name

    def find(self, cell: str, table: Path) -> Path | None:
        """Among namesakes, the one whose path fits best, then the one that belongs with the table."""
        steps = _steps(cell)
        found = self._by_name.get((steps[-2], steps[-1])) or self._by_name.get(("", steps[-1]))
        found = found or self._by_stem.get(steps[-1], [])
        if len(found) < 2:
            return found[0] if found else None
        table_split = self.split_of(table) or "train"

        def fit(photo: Path) -> tuple[bool, bool, bool, bool]:
            exact = unicodedata.normalize("NFC", photo.name) == PurePosixPath(cell).name
            folders = [fold(part) for part in photo.parent.parts[::-1]]
            on_path = folders[: len(steps) - 2] == steps[1:-1][::-1]
            return on_path, table.parent in photo.parents, self.split_of(photo.parent) == table_split, exact

        best, second = sorted(found, key=fit, reverse=True)[:2]
        return best if fit(best) > fit(second) else None

    def split_of(self, path: Path) -> str | None:
        """By the last step of the path that hints at one."""
        return next(filter(None, map(split_named, path.parts[len(self.root.parts) :][::-1])), None)


def _steps(cell: str) -> list[str]:
    """At least two: the first is empty."""
    return ["", *(PurePosixPath(fold(cell).replace("\\", "/")).parts or [""])]


def _rows(path: Path, name: str, images: _Images) -> list[_Row]:
    """None, if the table is not about these images."""
    grid = _read_grid(path)
    width = max(map(len, grid), default=0)
    lines = [(number, cells + [""] * (width - len(cells))) for number, cells in enumerate(grid, 1) if any(cells)]
    probe = [cells for _, cells in lines[:PROBE_ROWS]]

    def fit(column: int) -> tuple[int, int]:
        """Whole names first, since row numbers and labels may pass for names without their endings."""
        cells = {row[column] for row in probe}
        return sum(map(images.has_name, cells)), len({images.find(cell, path) for cell in cells} - {None})

    file_column = max(range(width), key=fit, default=None)
    if file_column is None or fit(file_column)[1] < 2:
        return []
    first = next(index for index, row in enumerate(probe) if images.find(row[file_column], path))
    header, start = _header(probe[: first + 1], file_column)
    body = [(number, cells) for number, cells in lines[start:] if cells != lines[start - 1][1] or not start]
    others = [column for column in range(width) if column != file_column]
    split_column = next((c for c in others if _names_splits(header[c], [cells[c] for _, cells in body])), None)
    rows = []
    for number, cells in body:
        image = images.find(cells[file_column], path)
        split = images.split_of(path) or (images.split_of(image.parent) if image else None)
        if split_column is not None:
            split = split_named(said := cells[split_column])
            if image and not split:
                raise DataError(f"In row {number}, the split is {said[:20]!r}, not train, val or test.")
        rest = {header[column]: cells[column] for column in others if column != split_column}
        rows.append(_Row(f"{name}, row {number}", cells[file_column], image, split, rest))
    return rows


def _header(rows: Sequence[list[str]], file_column: int) -> tuple[list[str], int]:
    """The columns' names, and where the records start. Of `rows`, only the last names an image."""
    *above, record = rows
    ending = PurePosixPath(record[file_column]).suffix
    full = [
        index
        for index, row in enumerate(above)
        if row[file_column] and sum(map(bool, row)) >= max(2, sum(map(bool, record)) - 1)
        if not (ending and row[file_column].endswith(ending))
    ]
    labelled = [index for index in full if any(_LABEL_HEADERS.fullmatch(fold(cell)) for cell in above[index])]
    index = next(iter(labelled or full), None)
    names = [""] * len(record) if index is None else above[index]
    return [fold(name) or f"#{n}" for n, name in enumerate(names, 1)], 0 if index is None else index + 1


def _names_splits(header: str, cells: Sequence[str]) -> bool:
    """A column of labels may hold `train` too, but hardly both it and `test` among so few values."""
    values = set(cells) - {""}
    splits = [split_named(value) for value in values]
    named = set(splits) - {None}
    return bool(named) and (None not in splits or (len(values) <= 5 and (len(named) > 1 or header in _SPLIT_HEADERS)))


def _label_columns(rows: Sequence[_Row]) -> dict[str, list[str]]:
    """Each column whose values repeat, with one label or "" for every row."""
    names = dict.fromkeys(name for row in rows for name in row.cells)
    columns = {name: [_label(row.cells.get(name, "")) for row in rows] for name in names}
    flags = {name: values for name, values in columns.items() if set(values) - {""} in ({"0", "1"}, {"0"})}
    raised = [[name for name in flags if flags[name][index] == "1"] for index in range(len(rows))]
    if len(flags) > 1 and sum(len(own) == 1 for own in raised) > 0.9 * len(rows):
        columns = {name: values for name, values in columns.items() if name not in flags}
        columns[ONE_HOT] = [own[0] if len(own) == 1 else "" for own in raised]
    return {
        name: _one_spelling(values)
        for name, values in columns.items()
        if _LABEL_HEADERS.fullmatch(name) or 2 <= len(set(values) - {""}) <= sum(map(bool, values)) / 2
    }


def _label(cell: str) -> str:
    """A column of whole numbers with a gap comes out of pandas as 1.0, 2.0."""
    return re.sub(r"^(\d+)\.0+$", r"\1", " ".join(tidy(cell).split()))


def _one_spelling(labels: list[str]) -> list[str]:
    """`Cat` among many `cat`s is a slip. Single letters are left alone, since `A` and `a` may both be classes."""
    usual = {fold(label): label for label, _ in reversed(Counter(labels).most_common())}
    return [usual[fold(label)] if len(label) > 1 else label for label in labels]


def _read_grid(path: Path) -> list[list[str]]:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise DataError(f"The table is over the limit of {MAX_TABLE_BYTES / 1e6:.0f} MB.")
        with path.open(encoding="utf-8-sig", newline="") as stream:
            lines = stream.readlines()
        if path.suffix.lower() == ".jsonl":
            return _json_grid(lines)
        delimiter = max("\t;,", key=lambda mark: sum(mark in line for line in lines[:PROBE_ROWS]))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        return [[cell.strip() for cell in cells] for cells in reader]
    except UnicodeDecodeError as error:
        raise DataError("The table is not UTF-8 text: save it as CSV in UTF-8.") from error
    except (csv.Error, json.JSONDecodeError) as error:
        raise DataError(f"The table is malformed ({error}).") from error
    except OSError as error:
        raise DataError(f"The table cannot be read ({error.strerror}).") from error


def _json_grid(lines: Sequence[str]) -> list[list[str]]:
    records = [record for line in lines if line.strip() and isinstance(record := json.loads(line), dict)]
    header = list(records[0]) if records else []
    return [header, *(["" if record.get(key) is None else str(record[key]) for key in header] for record in records)]
