"""The photos to train on: a zip or a folder, classes that were filled by hand, or both."""

import contextlib
import itertools
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from pydantic import Field

from partwise.checkpoint import library, splits
from partwise.checkpoint.card import read_versioned
from partwise.checkpoint.folder import SPLIT_TABLE
from partwise.data import SPLITS, DataError, Dataset
from partwise.data.archives import unpack
from partwise.data.discovery import find_data
from partwise.data.files import files
from partwise.data.folders import check_classes, list_images, read_listing
from partwise.data.listing import Entry, Listing, tidy
from partwise.disk.cells import fold
from partwise.disk.files import lock_for
from partwise.disk.folders import user_folder
from partwise.images import load_photo
from partwise.training.projects.records import Record, save

UNTITLED = "My model"


def home() -> Path:
    return user_folder() / "training"


class LastModel(NamedTuple):
    folder: Path
    added: int  # photos, since it was trained


class Project(Record):
    title: str = ""
    source: Path | None = None  # an unpacked zip, or the user's own folder, which is only ever read
    source_name: str = ""
    classes_from: str | None = None
    classes: dict[str, str] = Field(default_factory=lambda: {"1": "Class 1", "2": "Class 2"})  # names, by slot
    revision: str = ""  # changes whenever the photos or their classes do
    trained: tuple[str, str] | None = None  # the latest finished run, and its model's name in the library

    def photos(self, slot: str) -> list[Path]:
        return files(folder) if (folder := home() / "photos" / slot).is_dir() else []

    @property
    def source_is_a_copy(self) -> bool:
        return self.source is not None and self.source.parent == home() / "zips"

    @property
    def is_empty(self) -> bool:
        return self.source is None and not any(map(self.photos, self.classes))

    def open(self, seed: int = 0) -> Dataset:
        """A class that was filled by hand adds to the source's class of that name."""
        listing = Listing([], {}, "")
        if self.source is not None:
            found = find_data(self.source, "auto")
            if found.kind != "folders":
                if any(map(self.photos, self.classes)):
                    raise DataError("CUB and FER-2013 cannot be mixed with other photos.")
                return found.read(found.path, seed)
            listing = list_images(found.path, self.classes_from)
        spelling = {fold(name).replace("_", " "): name for name in listing.classes}
        for slot, typed in self.classes.items():
            name = spelling.setdefault(fold(typed).replace("_", " "), typed)
            listing.entries.extend(Entry(f"added/{slot}/{path.name}", None, name, path) for path in self.photos(slot))
        if self.source is not None:
            check_classes(self.source, listing)
        elif len(listing.classes) < 2:
            raise DataError("Add photos to at least 2 classes, with different names.")
        return read_listing(listing, seed)

    def last_model(self, dataset: Dataset) -> LastModel | None:
        """If it is still in the library, and `dataset` still holds every photo that it was made from."""
        folder = library.kept().get(self.trained[1]) if self.trained else None
        if folder is None or not (folder / SPLIT_TABLE).is_file():
            return None
        recorded = read_versioned(folder / SPLIT_TABLE, splits.VERSION).get("sha256", {})
        then = {digest for digests in recorded.values() for digest in digests}
        now = {sample.digest().hex()[:16] for split in SPLITS for sample in dataset.split(split)}
        return LastModel(folder, len(now - then)) if then and then <= now else None


def current() -> Project:
    return Project.read(home() / "project.json") or Project()


@contextlib.contextmanager
def editing(photos_change: bool = True) -> Iterator[Project]:
    """The latest project, which is saved afterwards. Several tabs may edit it."""
    with lock_for(home()):
        project = current()
        yield project
        if photos_change:
            project.revision = secrets.token_hex(8)
        project.write(home() / "project.json")


def use_zip(stream: IO[bytes], name: str) -> None:
    """The earlier source stays if this one is refused."""
    unpack(stream, name, folder := home() / "zips" / secrets.token_hex(8))
    _use(folder, name, PurePosixPath(name).stem)


def use_folder(folder: Path | None) -> None:
    """None puts the zip or the folder away."""
    _use(folder, str(folder or ""), folder.name if folder else "")


def _use(source: Path | None, name: str, title: str) -> None:
    with editing() as project:
        former = project.source if project.source_is_a_copy else None
        project.source, project.source_name, project.classes_from, project.title = source, name, None, title
    if former and former != source:
        shutil.rmtree(former, ignore_errors=True)


def add_class() -> None:
    with editing() as project:
        slot = str(max(map(int, project.classes), default=0) + 1)
        project.classes[slot] = f"Class {slot}"


def name_class(slot: str, name: str) -> None:
    with editing() as project:
        if slot in project.classes:
            project.classes[slot] = " ".join(tidy(name).split()) or f"Class {slot}"


def remove_class(slot: str) -> None:
    with editing() as project:
        if project.classes.pop(slot, None) is not None:
            shutil.rmtree(home() / "photos" / slot, ignore_errors=True)


def add_photo(slot: str, name: str, contents: bytes) -> None:
    """Raises `PhotoError` for a file that is no photo. The same file, dropped twice, is kept once."""
    load_photo(contents, longest=32)
    plain = PurePosixPath(re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", tidy(name)).strip(". ") or "photo")
    stem, suffix = plain.stem[:50], plain.suffix[:8]
    names = itertools.chain([f"{stem}{suffix}"], (f"{stem} ({number}){suffix}" for number in itertools.count(2)))
    with editing() as project:
        project.classes.setdefault(slot, f"Class {slot}")
        paths = (home() / "photos" / slot / each for each in names)
        save(next(path for path in paths if not path.exists() or path.read_bytes() == contents), contents)


def discard() -> None:
    """Removes the copies that were uploaded. The user's own folder is never touched."""
    with lock_for(home()):
        shutil.rmtree(home(), ignore_errors=True)
