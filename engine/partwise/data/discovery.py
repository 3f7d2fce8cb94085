"""Finding out which data set a path holds."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from partwise.data import fer
from partwise.data.archives import ZIP_SUFFIXES, unpacked
from partwise.data.cub import read_cub
from partwise.data.dataset import Dataset, Kind
from partwise.data.files import TABLE_SUFFIXES, files, subfolders
from partwise.data.folders import read_folders
from partwise.data.sample import DataError

_TITLES = {"cub": "CUB-200-2011", "fer": "FER-2013"}
_FER_FILES = ("fer2013.csv", "icml_face_data.csv", "train.csv", "test.csv")  # the most complete first


class Found(NamedTuple):
    kind: Kind
    path: Path
    read: Callable[[Path, int], Dataset]


def open_dataset(
    path: Path, kind: Kind | Literal["auto"] = "auto", seed: int = 0, classes_from: str | None = None
) -> Dataset:
    """Open one data set's folder, zip or table, or a folder of data sets from which `kind` picks.

    CUB and FER-2013 are recognised under any `kind`, so that their test images never reach training.
    `seed` decides the splits that the data does not bring. `classes_from` answers an `AmbiguousData` error.
    """
    if kind not in ("auto", "folders", *_TITLES):
        raise DataError(f"There is no kind of data called {kind!r}: choose auto, cub, fer or folders.")
    found = find_data(path, kind)
    if kind in _TITLES and found.kind != kind:
        raise DataError(f"{path} does not hold {_TITLES[kind]}.")
    return read_folders(found.path, seed, classes_from) if found.kind == "folders" else found.read(found.path, seed)


def find_data(path: Path, preferred: str) -> Found:
    """`preferred` is the kind to pick, should the folder hold several data sets."""
    path = Path(path).expanduser()
    try:
        if not path.exists():
            raise DataError(f"{path} does not exist.")
        if not path.is_dir() and path.suffix.lower() in ZIP_SUFFIXES:
            path = unpacked(path)
        return _in_folder(path, preferred) if path.is_dir() else _in_file(path, preferred)
    except OSError as error:
        raise DataError(f"{error.filename or path} cannot be read ({error.strerror}).") from error


def _in_file(path: Path, preferred: str) -> Found:
    is_table = path.suffix.lower() in (*TABLE_SUFFIXES, ".json", ".txt")
    if not is_table and preferred != "fer":
        raise DataError(f"{path} is a file, but no zip or table: give the data set's folder, unpacked.")
    if is_table and path.stat().st_size and not fer.has_pixels_column(path):
        return Found("folders", path, read_folders)
    return Found("fer", path, fer.read_fer_csv)


def _in_folder(path: Path, preferred: str) -> Found:
    root = _unwrapped(path)
    known = list(_recognise(root)) or [found for child in subfolders(root) for found in _recognise(child)]
    known.sort(key=lambda found: found.path.is_dir())  # FER's CSV opens faster than its folder copy
    known = [found for found in known if found.kind == preferred] or known
    if len({found.kind for found in known}) > 1:
        paths = ", ".join(sorted(str(found.path) for found in known))
        raise DataError(f"{path} holds several data sets, so give one of them: {paths}.")
    return known[0] if known else Found("folders", path, read_folders)


def _unwrapped(folder: Path) -> Path:
    """Step through the lone folders that unpacking an archive leaves around a data set."""
    for _ in range(3):
        children = subfolders(folder)
        if len(children) != 1 or not subfolders(children[0]) or any(_recognise(folder)):
            break
        folder = children[0]
    return folder


def _recognise(folder: Path) -> Iterator[Found]:
    """The published data sets that lie directly in this folder."""
    paths = {path.name.lower(): path for path in files(folder)}
    if {"images.txt", "image_class_labels.txt"} <= paths.keys():
        yield Found("cub", folder, read_cub)
    for name in _FER_FILES:
        if name in paths and (name in _FER_FILES[:2] or fer.has_pixels_column(paths[name])):
            yield Found("fer", paths[name], fer.read_fer_csv)
    if fer.is_folder_copy(folder):
        yield Found("fer", folder, fer.read_fer_folders)
