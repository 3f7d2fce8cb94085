"""Rounds of labelling: the user's answers, which stay in the project, and what each round gained."""

from collections import Counter
from pathlib import Path

from partwise.checkpoint.card import read_card
from partwise.checkpoint.folder import IMAGE_TABLE
from partwise.data import SPLITS, DataError, Dataset, Sample
from partwise.data.files import find_broken
from partwise.data.fingerprints import same_pictures, sketches
from partwise.data.layout import MIN_PER_CLASS
from partwise.data.listing import Listing
from partwise.data.sample import thumbnails
from partwise.data.splits import lot
from partwise.disk.tables import csv_file
from partwise.evaluation.confidence import FEW_TESTS
from partwise.evaluation.image_table import read_table
from partwise.training.projects import project

CANDIDATES = 300  # unlabelled photos that the model reads in one round


def candidates(listing: Listing, dataset: Dataset) -> list[Sample]:
    """Unlabelled photos that are new to the data set. Each round takes the same ones, less those labelled since."""
    drawn = sorted(listing.unlabelled, key=lambda entry: lot(entry.name.encode(errors="surrogateescape"), 0))
    samples = [Sample(entry.name, 0, entry.path) for entry in drawn[:CANDIDATES]]
    broken = find_broken(samples)
    samples = [sample for sample in samples if sample.name not in broken]
    labelled = [sample for split in SPLITS for sample in dataset.split(split)]
    known = same_pictures(sketches(thumbnails(samples)), sketches(thumbnails(labelled)))
    return [sample for sample, is_known in zip(samples, known, strict=True) if not is_known]


def answer(photo: str, label: str) -> None:
    """`label` is a class, or `project.LEFT_OUT`."""
    with project.editing(photos_change=False) as gathered:
        class_of = {entry.name: entry.class_name for entry in gathered.listing().entries}
        if (old := class_of.get(photo, label)) != label and Counter(class_of.values())[old] <= MIN_PER_CLASS:
            raise DataError(f"{old} would have fewer than {MIN_PER_CLASS} photos. Add some to it first.")
        gathered.labels[photo] = label
        gathered.pending = [*(each for each in gathered.pending if each != photo), photo]


def undo() -> None:
    with project.editing(photos_change=False) as gathered:
        if gathered.pending:
            gathered.labels.pop(gathered.pending.pop(), None)


def labels_table() -> bytes:
    """Every labelled photo, with the user's answers in force."""
    return csv_file(
        [("image", "label"), *((entry.name, entry.class_name) for entry in project.current().listing().entries)]
    )


def gain(earlier: Path, later: Path) -> str:
    """A sentence on the test photos that both models were measured on."""
    before, after = _right(earlier), _right(later)
    pairs = [(before[photo], after[photo]) for photo in before.keys() & after.keys()]
    if not pairs:
        return "the two models have no test photos in common."
    was, now = map(sum, zip(*pairs, strict=True))
    change = f"up from {was:,}" if now > was else f"down from {was:,}" if now < was else "as before"
    caveat = " So few photos say little." * (len(pairs) < FEW_TESTS)
    return f"{now:,} of the same {len(pairs):,} held-out photos are right ({now / len(pairs):.0%}), {change}.{caveat}"


def _right(folder: Path) -> dict[bytes, bool]:
    table = read_table(folder / IMAGE_TABLE, read_card(folder))
    return dict(zip(map(bytes, table.digest), (~table.wrong).tolist(), strict=True)) if table else {}
