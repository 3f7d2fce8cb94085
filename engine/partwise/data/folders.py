"""People's own images: labelled by their folders or by a table, with or without splits."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from partwise.data.dataset import SPLITS, Dataset
from partwise.data.files import Folder, describe, find_broken, scan
from partwise.data.groups import grouped_by_folders, straddling, with_bursts
from partwise.data.label_tables import LabelTables
from partwise.data.labels import readable_labels
from partwise.data.layout import INNER, MIN_PER_CLASS, OUTER, list_folders
from partwise.data.listing import AmbiguousData, Listing, are_split_names, some_of, split_named
from partwise.data.masks import find_masks
from partwise.data.sample import DataError, Sample
from partwise.data.splits import HELD_OUT_SHARE, complete_splits
from partwise.disk.tables import fold

_UNLABELLED = re.compile(r"[\W_]*(no[\W_]?label|unlabell?ed)", re.IGNORECASE)  # as CVAT, FiftyOne and Roboflow say


def read_folders(root: Path, seed: int, answer: str | None = None) -> Dataset:
    listing = list_images(root, answer)
    check_classes(root, listing)
    return read_listing(listing, seed)


def read_listing(listing: Listing, seed: int) -> Dataset:
    """Leaves out what cannot be decoded, and makes the splits that are missing."""
    classes = listing.classes
    given, left_out, bursts = usable_samples(listing, "train")
    _check_counts(listing, given, left_out)
    splits = complete_splits(given, classes, seed)
    train, val, test = (splits[name] for name in SPLITS)
    purposes = [purpose for split, purpose in (("val", "validation"), ("test", "testing")) if not given[split]]
    made = f"{HELD_OUT_SHARE:.0%} of each class is set aside for {', and as much for '.join(purposes)}."
    sentences = [listing.reading, bursts, made if purposes else "", straddling(splits, classes)]
    skipped, reading = describe(listing.skipped | left_out), " ".join(filter(None, sentences))
    return Dataset("folders", classes, readable_labels(classes), train, val, test, skipped, reading=reading)


def usable_samples(listing: Listing, default_split: str) -> tuple[dict[str, list[Sample]], dict[str, str], str]:
    """The photos of each split; by name, why each broken file or mask is left out; and a sentence on any bursts."""
    label_of = {name: label for label, name in enumerate(listing.classes)}
    samples = [Sample(entry.name, label_of[entry.class_name], entry.path, entry.group) for entry in listing.entries]
    left_out = find_broken(samples)
    left_out |= find_masks([sample for sample in samples if sample.name not in left_out])
    samples, bursts = with_bursts([sample for sample in samples if sample.name not in left_out])
    split_of = {entry.name: entry.split or default_split for entry in listing.entries}
    return {split: [s for s in samples if split_of[s.name] == split] for split in SPLITS}, left_out, bursts


def list_images(path: Path, answer: str | None = None) -> Listing:
    """`path` is a folder, or one table in it, which then alone gives the classes."""
    top = scan(path if path.is_dir() else path.parent)
    tables = LabelTables(top, only=None if path.is_dir() else path)
    if answer is not None:
        listing = _answered(top, tables, answer)
    elif path.is_dir():
        listing = _by_folders_or_table(top, tables)
    elif tables.columns:
        listing = tables.listing()
    elif tables.unreadable:
        raise DataError(f"{path}: {tables.unreadable[path.name]}")
    else:
        raise DataError(f"{path} labels no images in its folder, and does not start with FER-2013's header.")
    return grouped_by_folders(_without_unlabelled(listing))


def _answered(top: Folder, tables: LabelTables, answer: str) -> Listing:
    if answer in tables.columns:
        return tables.listing(answer)
    if answer in tables.sources and (chosen := LabelTables(top, only=top.path / answer)).columns:
        return chosen.listing()
    if answer not in (OUTER, INNER) and not any(f"{folder.name}/" == answer for folder in top.walk()):
        raise DataError(f"{top.path} has no column or folder {answer!r}. Leave the answer out to see the choices.")
    return list_folders(top, answer)


def _by_folders_or_table(top: Folder, tables: LabelTables) -> Listing:
    """Where both give classes, and they differ, the user is asked."""
    root = top.path
    try:
        by_folder = list_folders(top)
    except DataError as error:
        if tables.columns:
            return tables.listing()
        if tables.unreadable and not isinstance(error, AmbiguousData):
            raise DataError(f"{root}: {describe(tables.unreadable)[0]}") from error
        raise
    if len(by_folder.classes) < 2:
        if tables.columns:
            return tables.listing()
        if tables.unreadable:
            raise DataError(f"{root}: {describe(tables.unreadable)[0]}")
        if tables.unused and top.all_photos:
            raise DataError(
                f"{root}: {tables.unused[0]} labels none of the images. Give it a row with each image's name and "
                "label, or put the images in one folder per class."
            )
    elif tables.named and _holds_cases(by_folder, tables):
        return tables.listing()
    elif tables.named:
        for column in [] if tables.rivals else tables.named:
            if joined := _joined(root, by_folder, tables.listing(column)):
                return joined
        choices = {OUTER: f"{some_of(list(by_folder.classes))}, from the folders"} | tables.choices
        raise AmbiguousData(f"The folders of {root} and {tables.sources[0]} differ. Which has the classes?", choices)
    return by_folder._replace(skipped=by_folder.skipped | (tables.unreadable if not tables.sources else {}))


def _holds_cases(by_folder: Listing, tables: LabelTables) -> bool:
    """Whether there is a folder for each patient or product: too small to be classes, and many to a table's label."""
    folders, labels = len(by_folder.classes), min(len(set(tables.columns[column])) for column in tables.named)
    return len(by_folder.entries) < MIN_PER_CLASS * folders and 1 < labels <= folders / MIN_PER_CLASS


def _without_unlabelled(listing: Listing) -> Listing:
    """Beside just one other class, `no_label` is a class too: of bottles, say."""
    unlabelled = set(filter(_UNLABELLED.fullmatch, listing.classes))
    if len(listing.classes) - len(unlabelled) < 2:
        return listing
    counts = Counter(entry.class_name for entry in listing.entries if entry.class_name in unlabelled)
    skipped = listing.skipped | {name: f"Its {count:,} images have no label." for name, count in counts.items()}
    entries, waiting = ([e for e in listing.entries if (e.class_name in unlabelled) == side] for side in (False, True))
    return Listing(entries, skipped, listing.reading, [*listing.unlabelled, *waiting])


def _joined(root: Path, by_folder: Listing, by_table: Listing) -> Listing | None:
    """The folders' classes, with what the table adds: splits, individuals, or a flat `test/`. None if they disagree."""
    flat = {name for name in by_folder.classes if split_named(name) in ("val", "test") and are_split_names([name])}
    filed = {e.path: e for e in by_folder.entries if e.class_name not in flat or e.class_name in by_table.classes}
    # They agree if they group the images alike, under whatever names.
    pairs = {(row.class_name, filed[row.path].class_name) for row in by_table.entries if row.path in filed}
    if not len(pairs) == len({label for label, _ in pairs}) == len({name for _, name in pairs}):
        return None
    spelt = {_spelling(entry.class_name): entry.class_name for entry in filed.values()}
    class_of = {label: spelt.get(_spelling(label)) for label in by_table.classes} | dict(pairs)
    extra = [row for row in by_table.entries if row.path not in filed and row.split and class_of[row.class_name]]
    if not (pairs or extra):
        return None
    rows, has_splits = {row.path: row for row in by_table.entries}, _splits(by_table) > _splits(by_folder)
    if not (extra or has_splits or any(row.group for row in rows.values())):
        return by_folder
    entries = [row._replace(class_name=class_of[row.class_name] or "") for row in extra]
    for path, entry in filed.items():
        row = rows.get(path, entry)
        entries.append(row._replace(class_name=entry.class_name, split=entry.split or row.split))
    used = {place for entry in entries for place in (entry.path, entry.path.parent)}
    skipped = {row.name: "The image is of no class that has a folder." for row in rows.values() if row.path not in used}
    skipped |= {name: cause for name, cause in by_table.skipped.items() if root / name not in used}
    entries.sort(key=lambda entry: entry.name)
    waiting = [entry for entry in by_table.unlabelled if entry.path not in used]
    return Listing(entries, skipped, f"{by_folder.reading} {by_table.reading}", waiting)


def _spelling(name: str) -> str:
    """The folder `00007` is the label 7, and `red_oak` is `Red oak`."""
    return fold(name).replace("_", " ").lstrip("0")


def _splits(listing: Listing) -> set[str]:
    return {entry.split or "train" for entry in listing.entries}


def check_classes(root: Path, listing: Listing) -> None:
    if len(classes := listing.classes) < 2:
        found = f"only the class {classes[0]!r}" if classes else "no class folder with images"
        unreadable = (f" {name}: {cause}" for name, cause in listing.skipped.items() if "readable" in cause)
        raise DataError(
            f"{root} holds {found}: put the images in one folder per class, for 2 or more classes, "
            f"or add a CSV file with each image's name and label.{next(unreadable, '')}"
        )
    trained = {entry.class_name for entry in listing.entries if entry.split in ("train", None)}
    if stray := next((entry for entry in listing.entries if entry.class_name not in trained), None):
        raise DataError(
            f"Class {stray.class_name!r} has {stray.split} images but no training images: "
            "give it the same name in every split."
        )


def _check_counts(listing: Listing, given: Mapping[str, Sequence[Sample]], left_out: Mapping[str, str]) -> None:
    usable = Counter(sample.label for samples in given.values() for sample in samples)
    trained = {sample.label for sample in given["train"]}
    for label, name in enumerate(listing.classes):
        if usable[label] < MIN_PER_CLASS:
            problem = f"needs at least {MIN_PER_CLASS} usable images, and has {usable[label]}"
        elif label not in trained:
            problem = "has no usable training image"
        else:
            continue
        lost = (entry.name for entry in listing.entries if entry.class_name == name and entry.name in left_out)
        causes = (f" ({file}: {left_out[file].rstrip('.')})" for file in lost)
        raise DataError(f"Class {name!r} {problem}{next(causes, '')}.")
