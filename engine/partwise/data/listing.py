"""What a folder says about its images, before any is decoded or any split is made."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from partwise.data.sample import DataError
from partwise.disk.tables import fold

_SPLIT_WORDS = {
    "train": r"train(ing|val)?",
    "val": r"val(id|idate|idation)?|dev",
    "test": r"test(ing)?|eval(uation)?|holdout",
}
_FILLERS = ("set", "data", "images", "imgs")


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
    group: str = ""  # the individual that it shows, if that is known


class Listing(NamedTuple):
    entries: list[Entry]
    skipped: dict[str, str]  # the cause for each file or folder that is passed over
    reading: str  # how the data was understood, as sentences
    unlabelled: Sequence[Entry] = ()  # images that wait for a class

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
    hinted = {split for word in _words(name) if (split := _split_word(word))}
    return hinted.pop() if len(hinted) == 1 else None


def are_split_names(names: Iterable[str]) -> bool:
    """Whether only their splits' words differ: `seg_train` and `seg_test`, but not `dev kit` and `blood test`."""
    hinted = {name: split for name in names if (split := split_named(name))}
    rests = {tuple(w for w in _words(name) if not _split_word(w) and w not in _FILLERS) for name in hinted} - {()}
    return not rests or (len(rests) == 1 and {"train"} < set(hinted.values()))


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


@lru_cache(maxsize=4096)
def _split_word(word: str) -> str | None:
    fillers = "|".join(_FILLERS)
    return next((s for s, pattern in _SPLIT_WORDS.items() if re.fullmatch(f"({pattern})({fillers})?", word)), None)


def some_of(names: list[str], shown: int = 4) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
