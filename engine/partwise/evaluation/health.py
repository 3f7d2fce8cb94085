"""The ways in which a partition goes wrong, each with what to try."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from partwise.model.framing import assign, presence

ALIKE = 0.9  # cosine between two concepts' occurrence maps
GREEDY = 0.8  # share of the foreground
RARE = 0.1  # share of images
STALLED = 0.5  # an occurrence loss that ends above this, and above 90% of where it began


def partition_warnings(occurrence: Tensor, names: Sequence[str], occurrence_losses: Sequence[float] = ()) -> list[str]:
    """occurrence: (images, concepts + 1, rows, columns)."""
    assignment, warnings = assign(occurrence), []
    maps = F.normalize(occurrence[:, :-1].transpose(0, 1).flatten(1), dim=1)
    for first, second in ((maps @ maps.T).triu(1) > ALIKE).nonzero().tolist():
        warnings.append(
            f"The concepts {names[first]} and {names[second]} look alike. "
            "Try fewer partition.concepts, or partition.seeded = true."
        )
    areas = torch.stack([(assignment == k).sum() for k in range(len(names))])
    appears = presence(assignment, len(names)).float().mean(dim=0)
    for name, area, often in zip(names, areas / areas.sum().clamp(min=1), appears, strict=True):
        if area > GREEDY:
            warnings.append(
                f"The concept {name} takes {area:.0%} of all that the experts see. "
                "Try a larger partition.size, or a higher partition.occurrence_weight."
            )
        if often < RARE:
            warnings.append(
                f"The concept {name} appears in only {often:.0%} of images. "
                "Try fewer partition.concepts, or a higher partition.occurrence_weight."
            )
    if occurrence_losses and occurrence_losses[-1] > max(STALLED, 0.9 * occurrence_losses[0]):
        warnings.append(
            f"The occurrence loss stalled at {occurrence_losses[-1]:.2f}. "
            "Try a higher partition.learning_rate, or partition.seeded = true."
        )
    return warnings
