"""What a folder says about its images, before any is decoded or any split is made."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from partwise.data.sample import DataError
from partwise.disk.cells import fold

_SPLIT_WORDS = {
    "train": r"train(ing|val)?",
    "val": r"val(id|idate|idation)?|dev",
    "test": r"test(ing)?|eval(uation)?|holdout",
}


class AmbiguousData(DataError):
    """The images can be read in several ways. `choices` describes each, under the answer that picks it."""

    def __init__(self, question: str, choices: Mapping[str, str]) -> None:
        self.question, self.choices = question, dict(choices)
        ways = "".join(f"\n  {answer}: {meaning}" for answer, meaning in choices.items())
        super().__init__(f"{question} Answer with --classes-from and one of:{ways}")


class Entry(NamedTuple):
    """A file, and what its place or its row says about it."""

    name: str
    split: str | None  # None where the data brings no splits
    class_name: str
    path: Path


class Listing(NamedTuple):
    entries: list[Entry]
    skipped: dict[str, str]  # the cause for each file or folder that is passed over
    reading: str  # how the data was understood, as sentences

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({entry.class_name for entry in self.entries}))


def relative_name(path: Path, root: Path) -> str:
    return "/".join(path.parts[len(root.parts) :])


def tidy(name: str) -> str:
    """One spelling of a class's name, whichever system wrote it."""
    text = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", text).strip() or text


def split_named(name: str) -> str | None:
    """The split that a name such as `seg_train`, `TestSet` or `val2017` hints at. Structure has the last word."""
    words = re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))
    hinted = [
        split
        for split, pattern in _SPLIT_WORDS.items()
        if any(re.fullmatch(rf"({pattern})(set|data|images|imgs)?", word) for word in words)
    ]
    return hinted[0] if len(hinted) == 1 else None


def some_of(names: list[str], shown: int = 4) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
