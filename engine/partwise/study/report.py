"""The statistics of a study of agreement: do people order the parts as the model does?"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from partwise.errors import PartwiseError
from partwise.study.agreement import kendall_tau, ranks, top_k_recall
from partwise.study.design import Shown
from partwise.study.intervals import Estimate, Panel, tidy
from partwise.study.responses import Response, included

PAPER_TOP = 4
SHARE, TAU, RATING = (0, 1), (-1, 1), (1, 5)
NAN = float("nan")


@dataclass(frozen=True)
class Recall:
    k: int
    chance: float
    model: Estimate
    fixed: Estimate  # of one ranking for every image
    people: Estimate  # of the other people who saw the image


@dataclass(frozen=True)
class ConceptResult:
    concept: str
    people_rank: Estimate
    model_rank: float
    model_weight: float


@dataclass(frozen=True)
class ImageResult:
    image: str
    answers: int
    kendall_tau: float | None
    people_tau: float | None
    mean_rating: float | None
    people_first: str
    model_first: str


@dataclass(frozen=True)
class Agreement:
    """Agreement with another figure of each concept, in place of the gate's weight."""

    top: Recall
    recalls: list[Recall]
    tau: Estimate
    fixed_tau: Estimate
    gain_over_fixed: Estimate
    gain_over_gate: Estimate
    concepts: list[ConceptResult]


@dataclass(frozen=True)
class Report:
    participants: int
    excluded: int
    responses: int
    rating: Estimate
    shuffled_rating: Estimate
    rating_gap: Estimate
    top: Recall  # the headline, which is one of `recalls`
    recalls: list[Recall]
    tau: Estimate
    people_tau: Estimate
    fixed_tau: Estimate
    gain_over_fixed: Estimate
    concepts: list[ConceptResult]  # heaviest first, which is the fixed ranking
    images: list[ImageResult]
    alternatives: dict[Shown, Agreement] = field(default_factory=dict)  # shares and margins, if the study froze them


def analyse(responses: Sequence[Response], top: int | None = None) -> Report:
    """top: the k of the headline recall. By default the paper's 4, or K - 1 with fewer than 5 concepts."""
    kept = included(responses)
    panel = Panel([r.participant for r in kept], [r.image for r in kept])
    gate = _against_weights(kept, panel, top, excluded=len({r.participant for r in responses if r.excluded}))

    def against(scores: list[tuple[float, ...]]) -> Agreement:
        swapped = [replace(r, weights=each) for r, each in zip(kept, scores, strict=True)]
        other = _against_weights(swapped, panel, top, gate.excluded)
        gain = panel.mean(_taus(scores) - _taus([r.weights for r in kept]), (-2, 2))
        return Agreement(
            other.top, other.recalls, other.tau, other.fixed_tau, other.gain_over_fixed, gain, other.concepts
        )

    figures = {Shown.SHARE: [r.shares for r in kept], Shown.MARGIN: [r.margins for r in kept]}
    return replace(gate, alternatives={shown: against(scores) for shown, scores in figures.items() if all(scores)})


def _against_weights(kept: Sequence[Response], panel: Panel, top: int | None, excluded: int) -> Report:
    mean_weights = _mean_weights(kept)
    # Three ways to predict a person's order, each as scores in that order.
    model = [r.weights for r in kept]
    fixed = [[mean_weights[concept] for concept in r.concepts] for r in kept]
    people = _scores_of_others(kept)
    recalls = [_recall(panel, k, model, fixed, people) for k in range(1, max(map(len, model)))]
    model_tau, fixed_tau, people_tau = (_taus(scores) for scores in (model, fixed, people))
    real, shuffled = _ratings(kept, shuffled=False), _ratings(kept, shuffled=True)
    return Report(
        participants=len({r.participant for r in kept}),
        excluded=excluded,
        responses=len(kept),
        rating=panel.mean(real, RATING),
        shuffled_rating=panel.mean(shuffled, RATING),
        rating_gap=panel.difference(real, shuffled, (-4, 4)),
        top=_headline(recalls, top),
        recalls=recalls,
        tau=panel.mean(model_tau, TAU),
        people_tau=panel.mean(people_tau, TAU),
        fixed_tau=panel.mean(fixed_tau, TAU),
        gain_over_fixed=panel.mean(model_tau - fixed_tau, (-2, 2)),
        concepts=_by_concept(kept, panel, mean_weights),
        images=_by_image(kept, model_tau, people_tau, real),
    )


def _headline(recalls: list[Recall], top: int | None) -> Recall:
    if top is not None and not 1 <= top <= len(recalls):
        raise PartwiseError(
            f"Top-{top} recall says nothing about {len(recalls) + 1} concepts: try 1 to {len(recalls)}."
        )
    return recalls[(top or min(PAPER_TOP, len(recalls))) - 1]


def _mean_weights(responses: Sequence[Response]) -> dict[str, float]:
    """Each concept's weight over the images that show it, heaviest first. Every image counts once."""
    by_image: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for response in responses:
        for concept, weight in zip(response.concepts, response.weights, strict=True):
            by_image[concept][response.image].append(weight)
    means = {concept: tidy(fmean(map(fmean, images.values()))) for concept, images in by_image.items()}
    return dict(sorted(means.items(), key=lambda pair: (-pair[1], pair[0])))


def _rank_sums(responses: Sequence[Response]) -> dict[str, dict[str, int]]:
    """By image and concept, with ranks counted from zero."""
    sums: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for response in responses:
        for rank, concept in enumerate(response.concepts):
            sums[response.image][concept] += rank
    return sums


def _scores_of_others(responses: Sequence[Response]) -> list[Sequence[float]]:
    """How everyone else ranked the same image. Empty where nobody else saw it."""
    sums = _rank_sums(responses)
    scores = [[rank - sums[r.image][concept] for rank, concept in enumerate(r.concepts)] for r in responses]
    return [others if any(others) else [] for others in scores]


def _taus(scores: Sequence[Sequence[float]]) -> NDArray[np.float64]:
    return np.array([kendall_tau(each) if each else NAN for each in scores])


def _ratings(responses: Sequence[Response], shuffled: bool) -> NDArray[np.float64]:
    return np.array([r.rating if r.shuffled == shuffled else None for r in responses], dtype=float)


def _recall(panel: Panel, k: int, *predictors: Sequence[Sequence[float]]) -> Recall:
    """Leaves out images with k concepts or fewer, where any order is a full match."""
    model, fixed, people = (
        panel.mean([top_k_recall(each, k) if len(each) > k else NAN for each in scores], SHARE) for scores in predictors
    )
    chance = fmean(k / len(each) for each in predictors[0] if len(each) > k)
    return Recall(k, tidy(chance), model, fixed, people)


def _by_concept(responses: Sequence[Response], panel: Panel, weights: dict[str, float]) -> list[ConceptResult]:
    model_ranks = [dict(zip(r.concepts, ranks(r.weights), strict=True)) for r in responses]
    return [
        ConceptResult(
            concept,
            people_rank=panel.mean(
                [r.concepts.index(concept) + 1 if concept in r.concepts else NAN for r in responses],
                (1, len(weights)),
            ),
            model_rank=tidy(fmean(each[concept] for each in model_ranks if concept in each)),
            model_weight=weight,
        )
        for concept, weight in weights.items()
    ]


def _by_image(responses: Sequence[Response], *measures: NDArray[np.float64]) -> list[ImageResult]:
    images = np.array([r.image for r in responses])
    results = []
    for image, rank_sums in sorted(_rank_sums(responses).items()):
        rows = np.flatnonzero(images == image)
        tau, people_tau, rating = (_known_mean(values[rows]) for values in measures)
        example = responses[rows[0]]
        people_first = min((total, concept) for concept, total in rank_sums.items())[1]
        model_first = min((-w, concept) for concept, w in zip(example.concepts, example.weights, strict=True))[1]
        results.append(ImageResult(image, len(rows), tau, people_tau, rating, people_first, model_first))
    return results


def _known_mean(values: NDArray[np.float64]) -> float | None:
    known = values[~np.isnan(values)]
    return tidy(known.mean()) if len(known) else None
