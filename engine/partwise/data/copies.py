"""Images that a data set holds more than once."""

from collections import defaultdict

from partwise.data.dataset import SPLITS, Dataset
from partwise.data.listing import some_of
from partwise.data.sample import Sample


def describe_copies(dataset: Dataset) -> list[str]:
    """A sentence for each image that has exact copies, with those that would mislead first."""
    groups: dict[bytes, list[tuple[str, Sample]]] = defaultdict(list)
    for split in SPLITS:
        for sample in dataset.split(split):
            groups[sample.digest()].append((split, sample))
    harmful, harmless = [], []
    for group in (group for group in groups.values() if len(group) > 1):
        sentence = f"{some_of([sample.name for _, sample in group])} are the same image"
        if len({sample.label for _, sample in group}) > 1:
            harmful.append(f"{sentence}, in different classes.")
        elif len({split for split, _ in group}) > 1:
            harmful.append(f"{sentence}, in different splits.")
        else:
            harmless.append(f"{sentence}.")
    return harmful + harmless
