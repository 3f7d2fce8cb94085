"""How often a model is right, and whether it knows when."""

from collections import Counter

from torch import Tensor

from partwise.evaluation.report import BINS, Calibration, Comparison

Z_95 = 1.96


def share(values: Tensor) -> float:
    return float(values.double().mean())


def share_or_none(values: Tensor) -> float | None:
    return share(values) if len(values) else None


def by_class(values: Tensor, labels: Tensor, classes: int) -> list[float | None]:
    return [share_or_none(values[labels == label]) for label in range(classes)]


def confusion(labels: Tensor, predicted: Tensor) -> list[tuple[int, int, int]]:
    counts = Counter(zip(labels.tolist(), predicted.tolist(), strict=True))
    return [(true, guess, count) for (true, guess), count in sorted(counts.items())]


def calibration(confidence: Tensor, right: Tensor) -> Calibration:
    """Expected calibration error, over equally wide bins of confidence."""
    place = (confidence * BINS).long().clamp(max=BINS - 1)
    bins = [(share(confidence[place == b]), share(right[place == b]), int((place == b).sum())) for b in place.unique()]
    return Calibration(error=sum(abs(said - was) * count for said, was, count in bins) / len(right), bins=bins)


def compare(ours: Tensor, theirs: Tensor, method: str, equal_training: bool = True) -> Comparison:
    """Two models' rights and wrongs on the same images, with Bonett and Price's interval for paired shares."""
    images = len(ours) + 2
    wins, losses = (float((a & ~b).sum() + 1) / images for a, b in ((ours, theirs), (theirs, ours)))
    reach = Z_95 * ((wins + losses - (wins - losses) ** 2) / images) ** 0.5
    interval = (wins - losses - reach, wins - losses + reach)
    difference = share(ours) - share(theirs)
    return Comparison(
        accuracy=share(theirs), difference=difference, interval=interval, method=method, equal_training=equal_training
    )
