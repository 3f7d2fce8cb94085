"""Listing the files of a data set, and finding the broken ones."""

import contextlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from partwise.data.sample import DataError, Sample, in_threads
from partwise.disk.files import on_os_error
from partwise.images import SUFFIXES, PhotoError

MAX_ENTRIES = 2_000_000  # above ImageNet
MAX_DEPTH = 32
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "__pycache__", "$recycle.bin", "icon\r"}
_NOTE_SUFFIXES = (".txt", ".md", ".json", ".xml", ".xmp", ".aae", ".yaml", ".yml", ".toml")


def subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _entries(folder) if entry.is_dir()]


def files(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _entries(folder) if not entry.is_dir()]


@dataclass(frozen=True, eq=False)
class Folder:
    """A folder as it was scanned."""

    path: Path
    photos: list[Path]  # the files that may be photos: a wrong or missing ending does not rule one out
    tables: list[Path]
    children: list["Folder"]

    @property
    def name(self) -> str:
        return self.path.name

    def walk(self) -> Iterator["Folder"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @cached_property
    def all_photos(self) -> list[Path]:
        return [photo for folder in self.walk() for photo in folder.photos]

    @cached_property
    def holds_images(self) -> bool:
        """At any depth. Where no ending says so, a few files are tried."""
        if any(photo.suffix[1:].lower() in SUFFIXES for photo in self.all_photos):
            return True
        return any(why_broken(photo) is None for photo in self.all_photos[:3])

    @cached_property
    def branches(self) -> list["Folder"]:
        """The children that hold images."""
        return [child for child in self.children if child.holds_images]


def scan(root: Path) -> Folder:
    """Links are followed, but not round in a circle."""
    counter = itertools.count(1)

    def visit(path: Path, above: tuple[Path, ...]) -> Folder:
        folder, within = Folder(path, [], [], []), (*above, path.resolve())
        if len(above) > MAX_DEPTH:
            raise DataError(f"{root} has folders more than {MAX_DEPTH} deep: give the folder of the data set itself.")
        for entry in _entries(path):
            if next(counter) > MAX_ENTRIES:
                raise DataError(f"{root} holds over {MAX_ENTRIES:,} files: give the folder of the data set itself.")
            child = path / entry.name
            if entry.is_dir():
                if child.resolve() not in within:
                    folder.children.append(visit(child, within))
            elif entry.name.lower().endswith((*TABLE_SUFFIXES, "labels.json")) or _is_label_studio_export(child):
                folder.tables.append(child)
            elif not entry.name.lower().endswith(_NOTE_SUFFIXES):
                folder.photos.append(child)
        return folder

    return visit(root, ())


def _is_label_studio_export(path: Path) -> bool:
    """It may have any name. Other JSON files are notes."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with contextlib.suppress(OSError), path.open("rb") as stream:
        return bool(re.match(rb'(?s)(\xef\xbb\xbf)?\s*\[.*"annotation(s|_id)"', stream.read(20_000)))
    return False


def is_litter(name: str) -> bool:
    """Hidden, or left behind by an operating system."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with on_os_error(f"The folder {folder} cannot be read", DataError), os.scandir(folder) as entries:
        return sorted((entry for entry in entries if not is_litter(entry.name)), key=lambda entry: entry.name)


def find_broken(samples: Sequence[Sample], published: bool = False) -> dict[str, str]:
    """The cause for each unusable sample, by name.

    Every file is decoded, at the smallest size that its format allows. In a published data set, where
    the only likely damage is an interrupted copy, a JPEG that starts and ends properly is trusted.
    """
    doubtful = [sample for sample in samples if not (published and _is_whole_jpeg(sample))]
    causes = in_threads(_why_broken, doubtful)
    return {sample.name: cause for sample, cause in zip(doubtful, causes, strict=True) if cause}


def why_broken(photo: Path) -> str | None:
    return _why_broken(Sample(photo.name, 0, photo))


def _why_broken(sample: Sample) -> str | None:
    try:
        sample.thumbnail()
    except PhotoError as error:
        return str(error).removeprefix(f"{sample.name}: ")
    return None


def _is_whole_jpeg(sample: Sample) -> bool:
    if not isinstance(sample.source, Path):
        return False
    try:
        with sample.source.open("rb", buffering=0) as stream:
            start = stream.read(2)
            stream.seek(-2, os.SEEK_END)
            return (start, stream.read(2)) == (b"\xff\xd8", b"\xff\xd9")
    except OSError:
        return False


def describe(causes: dict[str, str]) -> tuple[str, ...]:
    return tuple(f"{name}: {cause}" for name, cause in sorted(causes.items()))
