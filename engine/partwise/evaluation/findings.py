"""What an audit found. Needs no torch. Shares are fractions of the images audited."""

from typing import Literal

from pydantic import BaseModel

VERSION = 1
BLACK_BOX = "a linear discriminant on the frozen backbone's summary of the whole image"


class Pair(BaseModel):
    ours: float
    black_box: float


class Stability(BaseModel):
    """What stays as it was after a change that should not matter."""

    verdict: Pair
    leading_concept: float  # the one with the largest share


class Audit(BaseModel):
    version: Literal[1] = 1
    weights_sha256: str
    split: str
    images: int
    chance: float  # the commonest class's share, which is what a blind guess can score
    painted_area: float  # the mean share of an image that was painted out
    accuracy: Pair
    painted_out: Pair
    swapped: Pair | None  # None if the images are all of one class
    follows_background: Pair | None  # after the swap, the verdict is the class that lent the background
    equal_weights: float
    stability: dict[str, Stability]  # by change

    def rows(self) -> list[tuple[str, float, float | None]]:
        """Each test, with our figure and the black box's."""
        pairs = {
            "Right, as it is": self.accuracy,
            "Right, with the object painted out": self.painted_out,
            "Right, on another class's background": self.swapped,
            "Names that background's class": self.follows_background,
        }
        rows: list[tuple[str, float, float | None]] = [(test, p.ours, p.black_box) for test, p in pairs.items() if p]
        rows.append(("Right, with equal weights for the gate's", self.equal_weights, None))
        for change, kept in self.stability.items():
            rows.append((f"Same verdict after {change}", kept.verdict.ours, kept.verdict.black_box))
        rows += [(f"Same leading concept after {c}", kept.leading_concept, None) for c, kept in self.stability.items()]
        return rows

    @property
    def method(self) -> str:
        return (
            f"On {self.images:,} {self.split} images, so each figure may be off by up to {98 / self.images**0.5:.0f} "
            f"points (95%). A blind guess scores {self.chance:.1%}. The object is the model's own foreground; with a "
            f"rim, {self.painted_area:.0%} of an image was painted out. The black box here is {BLACK_BOX}."
        )
