"""Finding the image that a table's cell names: by a path, an address, a file's name, or a name without its ending."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from partwise.data.listing import are_split_names, split_named
from partwise.disk.tables import fold

Steps = tuple[str, ...]  # a path's last folders, and its file

_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}-")  # Label Studio's, which also turns spaces into underscores


class ImageIndex:
    def __init__(self, photos: Sequence[Path], root: Path) -> None:
        self.root = root
        self._by_name: dict[Steps, list[Path]] = defaultdict(list)
        self._by_stem: dict[Steps, list[Path]] = defaultdict(list)
        self._uploaded: dict[str, list[Path]] = defaultdict(list)
        for photo in photos:
            *folders, name = map(fold, photo.parts[len(root.parts) :])
            for start in range(len(folders) + 1):
                self._by_name[*folders[start:], name].append(photo)
                self._by_stem[*folders[start:], fold(photo.stem)].append(photo)
            self._uploaded[_as_uploaded(name)].append(photo)
        self._choose = cache(self._best)

    def has_name(self, cell: str) -> bool:
        return any((fold(steps[-1]),) in self._by_name for steps in _spellings(cell))

    def find(self, cell: str, table: Path) -> Path | None:
        """The one whose path fits furthest back. Among namesakes, the one that belongs with the table."""
        for steps in _spellings(cell):
            for start in range(len(steps)):
                if self._namesakes(tuple(map(fold, steps[start:]))):
                    return self._choose(steps[start:], table)
            prefix = _UPLOAD_PREFIX.match(name := fold(steps[-1]))
            if prefix and len(found := self._uploaded.get(_as_uploaded(name[prefix.end() :]), [])) == 1:
                return found[0]
        return None

    def split_of(self, path: Path, labels: Sequence[str] = ()) -> str | None:
        """By the last step of the path that hints at one, unless that is a label, such as `blood test`."""
        steps = [step for step in path.parts[len(self.root.parts) :] if step not in labels or are_split_names([step])]
        return next(filter(None, map(split_named, reversed(steps))), None)

    def _namesakes(self, steps: Steps) -> list[Path]:
        return self._by_name.get(steps) or self._by_stem.get(steps, [])

    def _best(self, steps: Steps, table: Path) -> Path | None:
        beside = (*table.parent.parts[len(self.root.parts) :], *steps)
        found = self._namesakes(tuple(map(fold, beside))) or self._namesakes(tuple(map(fold, steps)))
        if len(found) == 1:
            return found[0]
        table_split = self.split_of(table) or "train"

        def fit(photo: Path) -> tuple[bool, bool, bool]:
            exact = unicodedata.normalize("NFC", photo.name) == steps[-1]
            return table.parent in photo.parents, self.split_of(photo.parent) == table_split, exact

        best, second = sorted(found, key=fit, reverse=True)[:2]
        return best if fit(best) > fit(second) else None


def _spellings(cell: str) -> Iterator[Steps]:
    """As written, and then as an address, whose file may be in its query: `/local-files/?d=leaves/red%20oak.jpg`."""
    path, _, query = cell.partition("?")
    for text in dict.fromkeys([cell, unquote(query[2:] if query.startswith("d=") else path)]):
        if steps := tuple(step for step in re.split(r"[/\\]", text) if step not in ("", ".")):
            yield steps


def _as_uploaded(name: str) -> str:
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
