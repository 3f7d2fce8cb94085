"""The photos to train on: a zip or a folder, classes that were filled by hand, or both."""

import contextlib
import hashlib
import io
import itertools
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from pydantic import Field

from partwise.checkpoint import library, splits
from partwise.data import SPLITS, DataError, Dataset, Sample
from partwise.data.archives import unpack
from partwise.data.discovery import find_data
from partwise.data.files import scan
from partwise.data.folders import check_classes, list_images, read_listing
from partwise.data.listing import Entry, Listing, relative_name, tidy
from partwise.disk.files import lock_for
from partwise.disk.folders import user_folder
from partwise.disk.tables import fold
from partwise.images import load_photo
from partwise.training.projects.records import Record, save

UNTITLED = "My model"
POOL = "unlabelled"  # the slot of the photos that wait for a class
LEFT_OUT = ""


def home() -> Path:
    return user_folder() / "training"


class LastModel(NamedTuple):
    folder: Path
    added: int  # photos, since it was trained


class Project(Record):
    version: Literal[1, 2] = 2  # type: ignore[assignment]  # 1 lacks the fields from `labels` on
    title: str = ""
    source: Path | None = None  # an unpacked zip, or the user's own folder, which is only ever read
    source_name: str = ""
    classes_from: str | None = None
    classes: dict[str, str] = Field(default_factory=lambda: {"1": "Class 1", "2": "Class 2"})  # names, by slot
    revision: str = ""  # changes whenever the photos or their classes do, but for `labels`
    trained: tuple[str, str] | None = None  # the latest finished run, and its model's name in the library
    labels: dict[str, str] = Field(default_factory=dict)  # given on the page, by photo; empty for one that is left out
    pending: list[str] = Field(default_factory=list)  # those of these photos that no model has learnt from, in order
    fair_marks: list[str] = Field(default_factory=list)  # questions on marks that proved to be part of the subject
    gains: list[str] = Field(default_factory=list)  # a sentence on each round

    def photos(self, slot: str) -> list[Path]:
        return scan(folder).all_photos if (folder := home() / "photos" / slot).is_dir() else []

    @property
    def source_is_a_copy(self) -> bool:
        return self.source is not None and self.source.parent == home() / "zips"

    @property
    def last_folder(self) -> Path | None:
        return library.kept().get(self.trained[1]) if self.trained else None

    @property
    def is_empty(self) -> bool:
        return self.source is None and not any(map(self.photos, self.classes))

    def open(self, seed: int = 0) -> Dataset:
        """The last model's photos keep their splits, so that the next one is tested on the same photos."""
        if self.source is not None and (found := find_data(self.source, "auto")).kind != "folders":
            if any(map(self.photos, self.classes)):
                raise DataError("CUB and FER-2013 cannot be mixed with other photos.")
            return found.read(found.path, seed)
        listing = self.listing()
        if self.source is not None:
            check_classes(self.source, listing)
        elif len(listing.classes) < 2:
            raise DataError("Add photos to at least 2 classes, with different names.")
        dataset = read_listing(listing, seed)
        if any(entry.split == "test" for entry in listing.entries) or not (last := self.last_model(dataset)):
            return dataset
        return splits.split_as_before(dataset, last.folder, trained_on=self.labels)

    def listing(self) -> Listing:
        """A class that was filled by hand adds to the source's class of that name. `labels` have the last word."""
        listing = list_images(self.source, self.classes_from) if self.source else Listing([], {}, "")
        spelling = {_plain(name): name for name in listing.classes}
        for slot, typed in self.classes.items():
            listing.entries.extend(self._entries(slot, spelling.setdefault(_plain(typed), typed)))
        entries, waiting = [], []
        for entry in [*listing.entries, *(e._replace(class_name="") for e in listing.unlabelled), *self._entries(POOL)]:
            if (label := self.labels.get(entry.name)) == LEFT_OUT:
                listing.skipped[entry.name] = "You left it out."
            elif name := spelling.get(_plain(label or ""), entry.class_name):
                entries.append(entry._replace(class_name=name))
            else:
                waiting.append(entry)
        return listing._replace(entries=entries, unlabelled=waiting)

    def _entries(self, slot: str, class_name: str = "") -> list[Entry]:
        return [Entry(f"added/{relative_name(p, home() / 'photos')}", None, class_name, p) for p in self.photos(slot)]

    def last_model(self, dataset: Dataset) -> LastModel | None:
        """If it is still in the library, and `dataset` holds every photo that it was made from, unless left out."""
        if (folder := self.last_folder) is None:
            return None
        then = {photo.hash for photo in splits.recorded_photos(folder) if self.labels.get(photo.name) != LEFT_OUT}
        now = {splits.file_hash(sample) for split in SPLITS for sample in dataset.split(split)}
        return LastModel(folder, len(now - then)) if then and then <= now else None


def _plain(name: str) -> str:
    return fold(name).replace("_", " ")


def current() -> Project:
    return Project.read(home() / "project.json") or Project()


@contextlib.contextmanager
def editing(photos_change: bool = True) -> Iterator[Project]:
    """The latest project, which is saved afterwards. Several tabs may edit it."""
    with lock_for(home()):
        project = current().model_copy(update={"version": 2})
        yield project
        if photos_change:
            project.revision = secrets.token_hex(8)
        project.write(home() / "project.json")


def use_zip(name: str, contents: bytes) -> bool:
    """False if it is in use already. The earlier source stays if this one is refused."""
    if (folder := _unpacked(name, contents, home() / "zips")) == current().source:
        return False
    _use(folder, name, PurePosixPath(name).stem)
    return True


def _unpacked(name: str, contents: bytes, parent: Path) -> Path:
    if not (folder := parent / hashlib.sha256(contents).hexdigest()[:16]).exists():
        unpack(io.BytesIO(contents), name, folder)
    return folder


def use_folder(folder: Path | None) -> None:
    """None puts the zip or the folder away."""
    _use(folder, str(folder or ""), folder.name if folder else "")


def _use(source: Path | None, name: str, title: str) -> None:
    with editing() as project:
        former = project.source if project.source_is_a_copy else None
        before = _labelled_files(project)
        project.source, project.source_name, project.classes_from, project.title = source, name, None, title
        same = {photo for photo, _ in before.items() & _labelled_files(project).items()}
        same |= {photo for photo in project.labels if photo.startswith("added/")}
        project.labels = {photo: label for photo, label in project.labels.items() if photo in same}
        project.pending = [photo for photo in project.pending if photo in project.labels]
        project.gains, project.fair_marks = [], []
    if former and former != source:
        shutil.rmtree(former, ignore_errors=True)


def _labelled_files(project: Project) -> dict[str, bytes]:
    """The digest of each photo in `labels`. Another zip may have the same photo under its name, or another one."""
    with contextlib.suppress(DataError):
        listing = project.model_copy(update={"labels": {}}).listing() if project.labels else Listing([], {}, "")
        entries = [entry for entry in (*listing.entries, *listing.unlabelled) if entry.name in project.labels]
        return {entry.name: Sample(entry.name, 0, entry.path).digest() for entry in entries}
    return {}


def add_class() -> None:
    with editing() as project:
        slot = str(max(map(int, project.classes), default=0) + 1)
        project.classes[slot] = f"Class {slot}"


def name_class(slot: str, name: str) -> None:
    with editing() as project:
        if slot in project.classes:
            old, new = _plain(project.classes[slot]), " ".join(tidy(name).split()) or f"Class {slot}"
            project.classes[slot] = new
            if old not in map(_plain, project.listing().classes if project.labels else [old]):
                project.labels |= {photo: new for photo, label in project.labels.items() if _plain(label) == old}


def remove_class(slot: str) -> None:
    with editing() as project:
        if project.classes.pop(slot, None) is not None:
            shutil.rmtree(home() / "photos" / slot, ignore_errors=True)
            project.labels = {k: v for k, v in project.labels.items() if not k.startswith(f"added/{slot}/")}


def add_photo(slot: str, name: str, contents: bytes) -> None:
    """Raises `PhotoError` for a file that is no photo. One dropped twice is kept once. `POOL` takes zips too."""
    if slot == POOL and name.lower().endswith(".zip"):
        _unpacked(name, contents, home() / "photos" / POOL)
        return
    load_photo(contents, longest=32)
    plain = PurePosixPath(re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", tidy(name)).strip(". ") or "photo")
    stem, suffix = plain.stem[:50], plain.suffix[:8]
    names = itertools.chain([f"{stem}{suffix}"], (f"{stem} ({number}){suffix}" for number in itertools.count(2)))
    with editing(photos_change=slot != POOL) as project:
        if slot != POOL:
            project.classes.setdefault(slot, f"Class {slot}")
        paths = (home() / "photos" / slot / each for each in names)
        save(next(path for path in paths if not path.exists() or path.read_bytes() == contents), contents)


def discard() -> None:
    """Removes the copies that were uploaded. The user's own folder is never touched."""
    with lock_for(home()):
        shutil.rmtree(home(), ignore_errors=True)
