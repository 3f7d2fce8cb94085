"""Part quality, measured against CUB's keypoints. They are never used in training."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import comb, entr
from torch import Tensor

from partwise.data import Annotations, Sample
from partwise.evaluation.report import PartQuality
from partwise.model.framing import BACKGROUND, Framing

NO_LIMIT = 100_000  # keypoints are in the original's pixels


class Landmarks(NamedTuple):
    """Keypoints beside concepts. Positions are in shares of the bird's box."""

    counts: np.ndarray  # (concepts + 1, keypoints): where visible keypoints fell, background last
    centroids: np.ndarray  # (images, concepts * 2)
    keypoints: np.ndarray  # (images, keypoints, 2)
    visible: np.ndarray  # (images, keypoints)
    present: np.ndarray  # (images, concepts)
    outside: np.ndarray  # (images,): the share of the painted patches that lie outside the box


def landmarks(framing: Framing, annotations: Annotations, samples: Sequence[Sample], occurrences: Tensor) -> Landmarks:
    counts = np.zeros((occurrences.shape[1], len(annotations.keypoint_names)))
    centroids, keypoints, visible, present, outside = [], [], [], [], []
    for sample, occurrence in zip(samples, occurrences, strict=True):
        image, points, box = (
            sample.image(NO_LIMIT),
            annotations.keypoints(sample),
            np.array(annotations.box(sample)),
        )
        frame, seen = framing.frame(occurrence, image.width / image.height), points[:, 2] > 0
        # The concept under a keypoint is the one whose expert was given that patch.
        assignment = np.pad(framing.assign(occurrence, frame).numpy(), 1, constant_values=BACKGROUND)
        start, end = np.array(frame.box).reshape(2, 2)
        cells = np.floor((points[:, :2] / image.size - start) / (end - start) * (frame.columns, frame.rows))
        column, row = (cells.clip(-1, (frame.columns, frame.rows)).astype(int) + 1).T
        counts[assignment[row, column][seen], seen.nonzero()[0]] += 1
        centroids.append(((_centroids(occurrence[:-1].numpy()) * image.size - box[:2]) / box[2:]).ravel())
        keypoints.append((points[:, :2] - box[:2]) / box[2:])
        visible.append(seen)
        present.append(np.isin(range(len(occurrence) - 1), assignment))
        painted = np.argwhere(assignment != BACKGROUND)[:, ::-1] - 0.5  # (patches, x and y), less the padding
        places = (start + painted / (frame.columns, frame.rows) * (end - start)) * image.size
        outside.append(((places < box[:2]) | (places > box[:2] + box[2:])).any(axis=1).sum() / max(len(places), 1))
    return Landmarks(counts, *map(np.array, (centroids, keypoints, visible, present, outside)))


def _centroids(maps: np.ndarray) -> np.ndarray:
    """(concepts, 2): x and y as shares of the image. An absent concept sits at the foreground's centre."""
    maps = maps + 1e-6 * maps.sum(axis=0) + 1e-12
    along = (np.arange(maps.shape[-1]) + 0.5) / maps.shape[-1]
    return np.stack([maps.sum(axis=1) @ along, maps.sum(axis=2) @ along], axis=1) / maps.sum(axis=(1, 2))[:, None]


def normalised_mutual_information(counts: np.ndarray) -> float:
    joint = counts / counts.sum()
    apart = entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum()
    return float(2 * (apart - entr(joint).sum()) / apart)


def adjusted_rand_index(counts: np.ndarray) -> float:
    both, rows, columns = (comb(part, 2).sum() for part in (counts, counts.sum(axis=1), counts.sum(axis=0)))
    expected = rows * columns / comb(counts.sum(), 2)
    return float((both - expected) / ((rows + columns) / 2 - expected))


def keypoint_error(fitted_on: Landmarks, measured_on: Landmarks) -> float:
    """The mean distance from each keypoint to where a linear regression on the centroids puts it."""
    known, asked = (np.pad(side.centroids, ((0, 0), (0, 1)), constant_values=1) for side in (fitted_on, measured_on))
    distances = []
    for point, (fit, seen) in enumerate(zip(fitted_on.visible.T, measured_on.visible.T, strict=True)):
        mapping = np.linalg.lstsq(known[fit], fitted_on.keypoints[fit, point])[0]
        distances.append(np.linalg.norm(asked[seen] @ mapping - measured_on.keypoints[seen, point], axis=1))
    return float(np.concatenate(distances).mean())


def part_quality(fitted_on: Landmarks, measured_on: Landmarks, keypoint_names: Sequence[str]) -> PartQuality:
    is_leg = np.array([name.endswith("leg") for name in keypoint_names])
    found = measured_on.present[:, fitted_on.counts[:-1, is_leg].sum(axis=1).argmax()]
    legs_shown = measured_on.visible[:, is_leg].sum(axis=1)
    return PartQuality(
        nmi=normalised_mutual_information(measured_on.counts),
        ari=adjusted_rand_index(measured_on.counts),
        keypoint_error=keypoint_error(fitted_on, measured_on),
        outside_box=float(measured_on.outside.mean()),
        legs_found={legs: float(found[legs_shown == legs].mean()) for legs in np.unique(legs_shown).tolist()},
    )
