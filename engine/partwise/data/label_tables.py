"""Labels in a table beside the images, as Kaggle, Hugging Face, Roboflow, Label Studio and FiftyOne export them.

A column is known by what it holds: the images' names, the splits' names, or a few values that repeat.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from partwise.data.files import Folder
from partwise.data.grids import cell_values, read_grid
from partwise.data.groups import individuals_column, is_individuals_id
from partwise.data.image_index import ImageIndex
from partwise.data.listing import (
    AmbiguousData,
    Entry,
    Listing,
    are_split_names,
    relative_name,
    some_of,
    split_named,
    tidy,
)
from partwise.data.sample import DataError
from partwise.disk.tables import TableError, fold, written_by

PROBE_ROWS = 200  # that decide which column names the images
ONE_HOT = "one-hot"
_FLAGS = {"1": True, "true": True, "0": False, "false": False, "": False}
_SPLIT_HEADERS = {"split", "set", "subset", "usage", "partition", "dataset", "data set"}
_LABEL_HEADERS = re.compile(r"(labels?|class(es)?|category|choice|target|species|breed|diagnosis|dx|emotion)(name|id)?")
_GAPS = re.compile(r"NA|NaN|nan|null|NULL|#?N/A|n/a|#[A-Z/0]+[!?]")  # as R, pandas, databases and spreadsheets write
_NOT_YET = re.compile(
    r"[-\u2212](1|9+|100)|\(1\)|[-?]+|TBD|TODO"
)  # beside two classes or more; -1 and 1 are two classes
_BOOKKEEPING = re.compile(r"annotator|annotation_id|project|lead_time|\w+ed_(by|at)")  # of a labelling tool

Labels = tuple[str, ...]  # of one cell, which may be empty or hold a list


class _Row(NamedTuple):
    table: str
    number: int  # as a spreadsheet shows it
    file: str
    image: Path | None
    split: str | None
    cells: dict[str, str]  # the other columns
    spelling: dict[str, str]  # their headers, as written


class LabelTables:
    """The rows of every table under a folder that names its images, or of `only` one."""

    def __init__(self, root: Folder, only: Path | None = None) -> None:
        self.root = root
        self.unreadable: dict[str, str] = {}
        self.rows: list[_Row] = []
        self.sources: list[str] = []
        self.unused: list[str] = []  # tables that label none of the images
        paths = [only] if only else [path for folder in root.walk() for path in folder.tables if _may_label(path)]
        images = ImageIndex(root.all_photos if paths else [], root.path)
        for path in paths:
            name = relative_name(path, root.path)
            try:
                rows = _rows(path, name, images)
            except (DataError, TableError) as error:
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
        """The tables that contradict each other; or the columns that may be the labels, first those called so."""
        if self.rivals:
            return dict.fromkeys(self.rivals, "the labels in that table alone")
        return {
            column: f"{some_of(sorted(set().union(*self.columns[column])))}, from the column {column}"
            for column in self.named or self.columns
        }

    @cached_property
    def rivals(self) -> list[str]:
        """Tables that label one image differently, as labels and some model's predictions do."""
        rivals: set[str] = set()
        for column in self.named or self.columns:
            said: dict[Path, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
            for row, labels in zip(self.rows, self.columns[column], strict=True):
                if row.image and labels:
                    said[row.image][row.table].update(labels)
            for by_table in said.values():
                if len(set(map(frozenset, by_table.values()))) > 1:
                    rivals |= by_table.keys()
        return sorted(rivals)

    @property
    def named(self) -> list[str]:
        """Of `label_id` and `label_name`, which say the same, the one in words."""
        named = [name for name in self.columns if _LABEL_HEADERS.fullmatch(re.sub(r"[\W_]", "", fold(name)))]
        values = [self.columns[name] for name in named]
        if len(named) > 1 and len(set(zip(*values, strict=True))) == min(len(set(own)) for own in values):
            return [max(named, key=lambda name: len(str(self.columns[name])))]
        return named or [ONE_HOT] * (ONE_HOT in self.columns)

    def listing(self, column: str | None = None) -> Listing:
        if column is None:
            if self.rivals:
                raise AmbiguousData(f"The tables in {self.root.path} differ. Which has the classes?", self.choices)
            if len(self.choices) > 1 or is_individuals_id(next(iter(self.choices))):
                raise AmbiguousData(f"Which column of {self.sources[0]} holds the classes?", self.choices)
            column = next(iter(self.choices))
        skipped = dict(self.unreadable)
        found: dict[Path, list[tuple[str, str | None]]] = defaultdict(list)
        for row, cell in zip(self.rows, self.columns[column], strict=True):
            if row.image is None:
                skipped[f"{row.table}, row {row.number}"] = f"No one image is called {row.file!r}."
            elif cell:
                found[row.image] += [(label, row.split) for label in cell]
        entries = []
        by, group_of = self._individuals(column)
        for image, said in sorted(found.items()):
            name, labels = relative_name(image, self.root.path), sorted({label for label, _ in said})
            if len(labels) > 1:
                skipped[name] = f"The image has several labels: {some_of(labels)}."
            else:
                split = next((split for _, split in said if split), None)
                entries.append(Entry(name, split, labels[0], image, group_of.get(image, "")))
        for folder in self.root.walk():
            unlabelled = [photo for photo in folder.photos if photo not in found]
            if len(unlabelled) > 10:
                skipped[relative_name(folder.path, self.root.path) or "."] = f"{len(unlabelled):,} files have no label."
            else:
                skipped |= {relative_name(photo, self.root.path): "The file has no label." for photo in unlabelled}
        source = "the columns of ones and zeros" if column == ONE_HOT else f"the column {column}"
        reading = f"The classes come from {source} in {some_of(self.sources)}."
        if by:
            reading += f" Photos with the same {by} stay together: {len(set(group_of.values())):,} groups."
        rest = (photo for photo in self.root.all_photos if photo not in found)
        waiting = [Entry(relative_name(path, self.root.path), None, "", path, group_of.get(path, "")) for path in rest]
        return Listing(entries, skipped, reading, waiting)

    def _individuals(self, column: str) -> tuple[str | None, dict[Path | None, str]]:
        """The column that says which patient, animal or video a photo shows, and each photo's value."""
        names = dict.fromkeys(name for row in self.rows for name in row.cells if name != column)
        others = {name: [_label(row.cells.get(name, "")) for row in self.rows] for name in names}
        if (by := individuals_column(others, ["|".join(labels) for labels in self.columns[column]])) is None:
            return None, {}
        return by, {row.image: fold(cell) for row, cell in zip(self.rows, others[by], strict=True) if cell}


def _may_label(table: Path) -> bool:
    """A competition's sample submission has the right columns, and made-up labels. So do Partwise's own verdicts."""
    return "submission" not in table.name.lower() and not written_by(table)


def _rows(path: Path, name: str, images: ImageIndex) -> list[_Row]:
    """None, if the table is not about these images."""
    if command := written_by(path):
        raise DataError(
            f"The table is from `partwise {command}`, so its labels are a model's verdicts. "
            "To use them all the same, copy the images' names and the labels to a new table."
        )
    grid = read_grid(path)
    width = max((len(cells) for _, cells in grid), default=0)
    lines = [(number, cells + [""] * (width - len(cells))) for number, cells in grid]
    probe = [cells for _, cells in lines[:PROBE_ROWS]]

    def fit(column: int) -> tuple[int, int]:
        """Whole names first, since row numbers and labels may pass for names without their endings."""
        cells = {row[column] for row in probe}
        return sum(map(images.has_name, cells)), len({images.find(cell, path) for cell in cells} - {None})

    file_column = max(range(width), key=fit, default=None)
    if file_column is None or fit(file_column)[1] < 2:
        return []
    first = next(index for index, row in enumerate(probe) if images.find(row[file_column], path))
    written, start = _header(probe[: first + 1], file_column)
    uses = Counter(map(fold, written))
    header = [fold(title) if uses[fold(title)] == 1 else title for title in written]  # `A` and `a` may be two classes
    spelling = dict(zip(header, written, strict=True))
    body = [(number, cells) for number, cells in lines[start:] if cells != lines[start - 1][1] or not start]
    others = [column for column in range(width) if column != file_column]
    split_column = next((c for c in others if _names_splits(header[c], [cells[c] for _, cells in body])), None)
    rows = []
    for number, cells in body:
        image = images.find(cells[file_column], path)
        split = images.split_of(path) or (images.split_of(image.parent, labels=cells) if image else None)
        if split_column is not None:
            split = split_named(said := cells[split_column])
            if image and not split:
                raise DataError(f"In row {number}, the split is {said[:20]!r}, not train, val or test.")
        rest = {header[column]: cells[column] for column in others if column != split_column}
        rows.append(_Row(name, number, cells[file_column], image, split, rest, spelling))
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
    return [tidy(name).strip() or f"#{n}" for n, name in enumerate(names, 1)], 0 if index is None else index + 1


def _names_splits(header: str, cells: Sequence[str]) -> bool:
    """A column of labels may hold `train` too, but hardly both it and `test` among so few values."""
    values = set(cells) - {""}
    splits = [split_named(value) for value in values]
    named = set(splits) - {None}
    if not named or not (header in _SPLIT_HEADERS or are_split_names(values)):
        return False
    return None not in splits or (len(values) <= 5 and (len(named) > 1 or header in _SPLIT_HEADERS))


def _label_columns(rows: Sequence[_Row]) -> dict[str, list[Labels]]:
    """Each column whose values repeat, with the labels of every row."""
    names = dict.fromkeys(name for row in rows for name in row.cells if not _BOOKKEEPING.fullmatch(name))
    columns = {name: _labels([row.cells.get(name, "") for row in rows]) for name in names}
    states = {name: [_FLAGS.get(fold("".join(cell))) for cell in cells] for name, cells in columns.items()}
    flags = {name: own for name, own in states.items() if None not in own and any(columns[name])}
    spelling = {name: written for row in rows for name, written in row.spelling.items()}
    raised = [tuple(spelling[name] for name in flags if flags[name][index]) for index in range(len(rows))]
    if len(flags) > 1 and sum(len(own) == 1 for own in raised) > 0.9 * len(rows):
        columns = {name: cells for name, cells in columns.items() if name not in flags} | {ONE_HOT: raised}
    return {
        name: cells
        for name, cells in columns.items()
        if _LABEL_HEADERS.fullmatch(name) or 2 <= len(set(cells) - {()}) <= sum(map(bool, cells)) / 2
    }


def _labels(cells: Sequence[str]) -> list[Labels]:
    """`Cat` among many `cat`s is a slip. Single letters are left alone, since `A` and `a` may both be classes."""
    known = set(cells)
    values = {cell: [label for value in cell_values(cell, known) if (label := _label(value))] for cell in known}
    counts = Counter(label for cell in cells for label in values[cell])
    gaps = set(filter(_NOT_YET.fullmatch, counts))
    if len(counts) - len(gaps) > 1 and not any(label.startswith("-") for label in counts.keys() - gaps):
        values = {cell: [label for label in labels if label not in gaps] for cell, labels in values.items()}
    usual = {fold(label): label for label, _ in reversed(counts.most_common())}
    return [tuple(usual[fold(label)] if len(label) > 1 else label for label in values[cell]) for cell in cells]


def _label(value: str) -> str:
    """Empty for a gap. Whole numbers come out of pandas as 1.0, and out of NumPy as 1.0e+00."""
    text = " ".join(tidy(value).split())
    if re.fullmatch(r"-?\d+(\.0+|(\.\d+)?[eE]\+0\d)", text) and float(text).is_integer():
        return str(int(float(text)))
    return "" if _GAPS.fullmatch(text) else text
