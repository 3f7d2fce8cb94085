"""Telling classes from splits and wrappers, by the structure of the folders.

`a/{x,y}` beside `b/{x,y}` has two readings. Names such as `seg_train` settle which level is the splits; where they
do not, the user is asked.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from partwise.data.files import Folder, why_broken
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
from partwise.disk.tables import fold

MIN_PER_CLASS = 5
OUTER, INNER = "outer", "inner"
_CLASS_MARK = "-!-"  # Teachable Machine calls its photos CLASS-!-N.jpg
_BARE_SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "test", "testing"}


class _Place(NamedTuple):
    """All images under the folder belong to this class and split."""

    folder: Folder
    class_name: str
    split: str | None


def list_folders(top: Folder, answer: str | None = None) -> Listing:
    root = _unwrapped(top)
    if chosen := next((branch for branch in root.branches if f"{branch.name}/" == answer), None):
        return list_folders(chosen)
    if marked := next((folder for folder in (root, *root.branches) if _has_classes_in_names(folder, top)), None):
        entries = [Entry(path.name, None, tidy(path.name.rpartition(_CLASS_MARK)[0]), path) for path in marked.photos]
        return Listing(entries, {}, "The classes come from the files' names.")
    repeats = _repeats(root)
    branches = [branch for branch in root.branches if branch not in repeats]
    if answer == OUTER:
        places = _as_classes(branches)
    elif answer == INNER or _are_splits(branches):
        places = _as_splits(branches)
    else:
        places = _as_classes(branches)
        if not any(place.split for place in places):
            _refuse_doubtful(root, branches)

    entries = [
        Entry(relative_name(path, root.path), split, class_name, path)
        for folder, class_name, split in _respelled(places)
        for path in folder.all_photos
    ]
    return Listing(entries, _passed_over(root, places, repeats), _reading(root, places))


def _has_classes_in_names(folder: Folder, top: Folder) -> bool:
    return 0 < len(folder.photos) == len(top.all_photos) and all(_CLASS_MARK in path.name for path in folder.photos)


def _unwrapped(folder: Folder) -> Folder:
    """Step through lone folders, and past neighbours such as `meta/` that have too few images to be classes."""
    while True:
        large = [branch for branch in folder.branches if len(branch.all_photos) >= MIN_PER_CLASS]
        if len(folder.branches) == 1 and folder.branches[0].branches:
            folder = folder.branches[0]
        elif len(large) == 1 and len(_inner(large[0])) > 1 and not any(split_named(b.name) for b in folder.branches):
            folder = large[0]
        else:
            return folder


def _inner(folder: Folder) -> list[Folder]:
    """What would be its classes, were it a split: none if its images lie loose, or in `x/x/`."""
    while len(folder.branches) == 1 and (folder.branches[0].branches or folder.branches[0].name == folder.name):
        folder = folder.branches[0]
    return folder.branches


def _names(folders: Iterable[Folder]) -> set[str]:
    return {fold(tidy(folder.name)) for folder in folders}


def _repeats(root: Folder) -> set[Folder]:
    """Many archives hold the whole data set a second time, as `flowers/{rose,tulip,flowers/{rose,tulip}}`."""
    names = _names(root.branches)
    groups = {branch: _names(_inner(branch)) for branch in root.branches if not split_named(branch.name)}
    return {b for b, inner in groups.items() if len(inner) > 1 and inner <= names and not inner & _names([b])}


def _crossed(branches: Sequence[Folder]) -> bool:
    """Whether the same names return under several folders, as classes do under splits."""
    inner = sorted((_names(_inner(branch)) for branch in branches), key=len)
    uses = Counter(name for names in inner for name in names)
    returns = [uses[name] > 1 for names in inner[:-1] for name in names]
    return len(uses) > 1 and any(returns) and 2 * sum(returns) >= len(returns)


def _are_splits(branches: Sequence[Folder]) -> bool:
    named = [branch for branch in branches if split_named(branch.name) and _inner(branch)]
    hints = {split_named(branch.name) for branch in branches} - {None}
    others = [branch for branch in branches if not split_named(branch.name)]
    if not named:
        return False
    if not (_crossed(branches) or are_split_names(b.name for b in named) or any(len(_inner(b)) > 1 for b in named)):
        return False
    if len(hints) > 1 and (len(others) <= len(branches) / 2 or all(b.name.lower() in _BARE_SPLIT_NAMES for b in named)):
        return True
    if any(_names(_inner(branch)) <= _names(others) for branch in named):  # cat/, dog/ and test/{cat,dog}
        return True
    lone = len(named) == 1 and split_named(named[0].name) == "train" and len(_inner(named[0])) > 1
    return lone and named[0].name.lower() in _BARE_SPLIT_NAMES and len(others) < 2 and not _crossed(branches)


def _as_splits(branches: Sequence[Folder]) -> list[_Place]:
    """Folders whose names hint at no split are the training images, if those are missing."""
    splits = {branch: split_named(branch.name) for branch in branches if _inner(branch)}
    unnamed = [branch for branch, split in splits.items() if split is None]
    hints = set(splits.values()) - {None}
    if "train" in hints:
        stand_in = "test" if len(unnamed) == 1 and hints == {"train"} else None
        splits = {branch: split or stand_in for branch, split in splits.items() if split or stand_in}
    elif hints:
        splits = {branch: split or "train" for branch, split in splits.items()}
    places = [_Place(child, tidy(child.name), split) for branch, split in splits.items() for child in _inner(branch)]
    if hints and "train" not in splits.values():
        loose = (branch for branch in branches if not _inner(branch) and not split_named(branch.name))
        places += [_Place(branch, tidy(branch.name), "train") for branch in loose]
    return places


def _as_classes(branches: Sequence[Folder]) -> list[_Place]:
    """Folders inside a class belong to it, and are its splits if every class has them: `cat/{train,test}`."""
    hints = [{split_named(child.name) for child in branch.branches} for branch in branches]
    if all("train" in own and None not in own for own in hints) and any(len(own) > 1 for own in hints):
        return [_Place(child, tidy(b.name), split_named(child.name)) for b in branches for child in b.branches]
    return [_Place(branch, tidy(branch.name), None) for branch in branches]


def _refuse_doubtful(root: Folder, branches: Sequence[Folder]) -> None:
    """Raises unless the branches can only be the classes."""
    hints = [split for branch in branches if (split := split_named(branch.name))]
    if len(set(hints)) > 1 and len(hints) > len(branches) / 2 and are_split_names(b.name for b in branches):
        raise DataError(
            f"{root.path} has splits but no classes: inside each split, make one folder per class, "
            "or add a CSV file with each image's name and label."
        )
    groups = [branch for branch in branches if len(_inner(branch)) > 1]
    lone_group = len(groups) == 1 and len(branches) == 2 and not groups[0].photos
    if not (_crossed(branches) or lone_group or any(split_named(group.name) for group in groups)):
        return
    choices = {OUTER: some_of([tidy(branch.name) for branch in branches])}
    choices[INNER] = some_of(sorted({place.class_name for place in _as_splits(branches)}))
    if 1 < len(groups) <= 3:
        for group in groups:
            inner = some_of([tidy(child.name) for child in _inner(group)])
            choices[f"{group.name}/"] = f"{inner}, with only the images in {tidy(group.name)}"
    raise AmbiguousData(f"{root.path} has folders inside folders. Which are the classes?", choices)


def _respelled(places: Sequence[_Place]) -> list[_Place]:
    """`test/Cat` is the class `train/cat`, unless training itself tells `A` from `a`."""
    trained = {place.class_name for place in places if place.split == "train"}
    uses = Counter(map(fold, trained))
    spelling = {fold(name): name for name in trained if uses[fold(name)] == 1}
    return [place._replace(class_name=spelling.get(fold(place.class_name), place.class_name)) for place in places]


def _passed_over(root: Folder, places: Sequence[_Place], repeats: set[Folder]) -> dict[str, str]:
    used = {place.folder.path for place in places}
    leading = {parent for path in used for parent in path.parents} | {root.path}
    skipped: dict[Path, str] = {}
    for folder in (folder for folder in root.walk() if folder.path in leading):
        skipped |= dict.fromkeys(folder.photos, "The file is not in a class folder.")
        for child in folder.children:
            if child.path not in used and child.path not in leading:
                skipped[child.path] = _why_unused(child, repeats)
    return {relative_name(path, root.path): cause for path, cause in skipped.items()}


def _why_unused(folder: Folder, repeats: set[Folder]) -> str:
    if not folder.all_photos:
        return "The folder holds no images."
    if not folder.holds_images:
        first = folder.all_photos[0]
        return f"The folder holds no readable images ({first.name}: {str(why_broken(first)).rstrip('.')})."
    if folder in repeats:
        return "The folder repeats the folders beside it."
    if split_named(folder.name):
        return f"Its {len(folder.all_photos):,} images are in no class folder."
    return "The folder is outside train, val and test."


def _reading(root: Folder, places: Sequence[_Place]) -> str:
    homes: dict[str, set[str]] = {}
    for folder, class_name, split in places:
        if split:
            steps = folder.path.parts[len(root.path.parts) :]
            homes.setdefault(split, set()).add(next((s for s in steps if fold(tidy(s)) != fold(class_name)), "."))
    titles = {"train": "Training", "val": "Validation", "test": "Test"}
    given = [
        f"{title} images come from {some_of([f'{tidy(home)}/' for home in sorted(homes[split])])}."
        for split, title in titles.items()
        if split in homes
    ]
    return " ".join(["The classes are the folders' names.", *given])
