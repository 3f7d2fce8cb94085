"""A verdict with its reasons. Only `spot` runs the backbone, but a wrapped classifier is asked about each new set."""

import difflib
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any, Literal, Protocol

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

from partwise.checkpoint.card import Card
from partwise.errors import PartwiseError
from partwise.explain.attribution import by_weight, growing, subsets
from partwise.explain.bars import notebook_view
from partwise.explain.evidence import Evidence
from partwise.explain.overlay import painted
from partwise.explain.results import Ablation, Change, Concept, Contest, Step
from partwise.explain.spot import Erasure, Loss, Spot, SpotQuestion, search
from partwise.explain.story import Story, listed
from partwise.hierarchy.rules import Judged
from partwise.hierarchy.tree import Tree
from partwise.images import Box, data_url
from partwise.model.framing import BACKGROUND

Order = Literal["share", "weight", "margin"]


class Verdict(Judged, Protocol):
    @property
    def terms(self) -> Tensor:
        """(batch, concepts, classes): what each concept does for each class."""

    @property
    def weights(self) -> Tensor | None:
        """(batch, concepts): the gate's, if there is one."""


class Judge(Protocol):
    """What an explanation needs of its model."""

    card: Card
    tree: Tree
    additive: bool
    usual_rule: str

    @property
    def node_names(self) -> tuple[str, ...]: ...
    def judge(self, evidence: Evidence, kept: Tensor) -> Verdict: ...
    def repaint(self, evidence: Evidence, assignment: np.ndarray) -> Evidence: ...
    def spot_loss(self, evidence: Evidence, question: SpotQuestion) -> Loss | None: ...


def concept_indices(card: Card, names: Iterable[str]) -> frozenset[int]:
    known = [name.casefold() for name in card.concepts]
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        if name.strip().casefold() not in known:
            raise PartwiseError(f"There is no part {name!r}. This model has: {', '.join(card.concepts)}.")
    return frozenset(known.index(name.strip().casefold()) for name in wanted)


def class_index(card: Card, name: str) -> int:
    for known in (card.classes, card.labels):
        if name in known:
            return known.index(name)
    folded = [label.casefold() for label in card.labels]
    if (wanted := str(name).strip().casefold()) in folded:
        return folded.index(wanted)
    near = [card.labels[folded.index(match)] for match in difflib.get_close_matches(wanted, folded)]
    raise PartwiseError(f"There is no class {name!r}." + f" Did you mean {listed(near, 'or')}?" * bool(near))


class Explanation:
    """What `Model.explain` returns."""

    def __init__(self, model: Judge, evidence: Evidence, hidden: Iterable[int] = ()) -> None:
        self.model, self.card, self.evidence, self.hidden = model, model.card, evidence, frozenset(hidden)
        self.photo = evidence.photo
        self.additive = model.additive  # whether margins are log-odds; those of mixed probabilities cannot be split
        shown = torch.tensor([index not in self.hidden for index in range(len(self.card.concepts))])
        self.kept = evidence.present & shown
        self.verdict = model.judge(evidence, self.kept[None])
        self.probabilities = self.verdict.logits[0].softmax(dim=0).numpy()
        self.ranking: list[int] = (-self.probabilities).argsort(kind="stable").tolist()  # classes, likeliest first
        self.index = self.ranking[0]

    def hide(self, *concepts: str) -> "Explanation":
        """The same photo with these concepts kept from the verdict, beside any that are hidden already."""
        return Explanation(self.model, self.evidence, self.hidden | concept_indices(self.card, concepts))

    @property
    def decided(self) -> bool:
        return bool(self.kept.any())

    @property
    def class_name(self) -> str | None:
        return self.card.classes[self.index] if self.decided else None

    @property
    def label(self) -> str | None:
        return self.card.labels[self.index] if self.decided else None

    @property
    def probability(self) -> float | None:
        return float(self.probabilities[self.index]) if self.decided else None

    @property
    def rival(self) -> str | None:
        """The runner-up, by the data set's own name."""
        return self.card.classes[self.ranking[1]] if self.decided else None

    @property
    def features(self) -> np.ndarray:
        """(concepts, width): what each expert was given. The row of a concept that is not present means nothing."""
        return self._experts(self.evidence.features)

    @property
    def expert_logits(self) -> np.ndarray:
        """(concepts, classes): what each expert said, before the gate and calibration."""
        return self._experts(self.evidence.logits)

    @property
    def logit(self) -> float | None:
        return float(self.verdict.logits[0, self.index]) if self.additive else None

    @property
    def remainder(self) -> float:
        """The lead over the runner-up, less all the margins. Only a wrapped classifier has any."""
        return self.against(self.ranking[1]).remainder

    @property
    def unfamiliar(self) -> bool:
        return self.evidence.unfamiliar or self.lacks_colour

    @property
    def lacks_colour(self) -> bool:
        """A grey or infrared photo, for a model that learnt from colour."""
        return self.evidence.monochrome and self.card.expects_colour

    @property
    def warnings(self) -> tuple[str, ...]:
        unlike = f"This photo is unlike any {self.card.recipe.about.subject} the model was trained on"
        grey = "This photo is grey or infrared, and the model learnt from colour, so do not trust the verdict."
        warnings = {
            unlike + ", so do not trust the verdict" * self.decided + ".": self.evidence.unfamiliar,
            grey: self.lacks_colour and self.decided,
            "No part is left to look at, so there is no verdict.": not self.decided,
        }
        return (*(sentence for sentence, applies in warnings.items() if applies), *self.evidence.warnings)

    @property
    def mask(self) -> np.ndarray:
        """Of the photo's height and width: the index of the concept whose expert read each pixel, or else -1."""
        return self.evidence.mask()

    @cached_property
    def concepts(self) -> tuple[Concept, ...]:
        guesses = self._probabilities_with(torch.eye(len(self.kept), dtype=torch.bool)).max(dim=-1)
        margins, weights = self.against(self.ranking[1]).margins, self.verdict.weights
        contributions = self.verdict.terms[0, :, self.index] + 0.0  # never -0.0
        shares = torch.nn.functional.normalize(contributions, p=1, dim=0)
        partition = self.card.recipe.partition
        return tuple(
            Concept(
                name=name,
                weight=None if weights is None else float(weights[0, k]),
                area=self.evidence.area(k),
                contribution=float(contributions[k]),
                present=bool(self.evidence.present[k]),
                hidden=k in self.hidden,
                guess=self.card.labels[guesses.indices[k]],
                guess_probability=float(guesses.values[k]),
                share=float(shares[k]),
                margin=margins[k],
                lacking=k >= partition.clusters and k not in self.evidence.assignment,
                ignored=k + 1 in partition.ignored,
            )
            for k, name in enumerate(self.card.concepts)
        )

    @cached_property
    def story(self) -> Story:
        return self.story_against(self.ranking[1])

    def story_against(self, rival: int) -> Story:
        contest = self.against(rival)
        margins = zip(self.concepts, contest.margins, strict=True)
        concepts = tuple(replace(concept, margin=margin) for concept, margin in margins)
        label, probability = self.card.labels[rival], float(self.probabilities[rival])
        known = f"the {len(self.card.classes)} {self.card.recipe.about.classes} that it knows"
        return Story(tuple(self.top(4)), label, probability, concepts, self.unfamiliar, known, contest.remainder)

    def top(self, n: int = 5) -> list[tuple[str, float]]:
        """The `n` likeliest labels, each with its probability. With no verdict, there are none."""
        if n < 0:
            raise PartwiseError(f"top() needs a number of classes, not {n}.")
        leaders = self.ranking[:n] if self.decided else []
        return [(self.card.labels[index], float(self.probabilities[index])) for index in leaders]

    def why_not(self, label: str) -> dict[str, float]:
        """Each concept's part of the verdict's log-odds against a class, given by its label or its own name."""
        rival = class_index(self.card, label)
        if not self.additive:
            raise PartwiseError("This model mixes probabilities, so its log-odds cannot be split among concepts.")
        return dict(zip(self.card.concepts, self.against(rival).margins, strict=True))

    def spot(self, label: str | None = None) -> Spot | None:
        """The patches that do most for the verdict against that class, or the runner-up. None if none stand out."""
        return self.spot_against(self.ranking[1] if label is None else class_index(self.card, label))

    def spot_question(self, rival: int) -> SpotQuestion:
        """The spot is looked for in the concept of the largest margin."""
        hidden = self.hidden if self.card.wrapped else frozenset()  # an expert reads alone, whatever is hidden
        return SpotQuestion(int(np.argmax(self.against(rival).margins)), self.index, rival, hidden)

    def spot_against(self, rival: int, known: dict[SpotQuestion, Erasure | None] | None = None) -> Spot | None:
        """`known` keeps this evidence's searches."""
        question, known = self.spot_question(rival), {} if known is None else known
        if (margin := self.against(rival).margins[question.concept]) <= 0:
            return None
        if question not in known:
            known[question] = self._erase_spot(question)
        if (erased := known[question]) is None:
            return None
        evidence = erased.applied_to(self.evidence)
        after = Explanation(self.model, evidence, self.hidden).verdict
        drop = float(question.lead(self.verdict.logits) - question.lead(after.logits))
        share = 1 - float(question.lead(after.terms[0, question.concept])) / margin
        name = self.card.concepts[question.concept]
        return Spot(name, drop, share, erased.patches, evidence) if min(drop, share) > 0 else None

    def _erase_spot(self, question: SpotQuestion) -> Erasure | None:
        loss = self.model.spot_loss(self.evidence, question)
        if loss is None or (patches := search(self.evidence, question.concept, loss)) is None:
            return None
        after = self.model.repaint(self.evidence, np.where(patches, BACKGROUND, self.evidence.assignment))
        return Erasure(patches, after.features, after.logits, after.present)

    def overlay(self) -> Image.Image:
        """The whole photo, with each concept outlined, any that disagreed striped, and the rest dimmed."""
        return painted(self.evidence, self.photo, Box(0, 0, *self.photo.size), self.hidden, self.story.dissenting)

    @cached_property
    def ablation(self) -> Ablation:
        return self.curves("weight")

    def curves(self, by: Order) -> Ablation:
        """The verdict's probability as concepts are added or removed, the largest of that figure first."""
        by = "margin" if self.card.wrapped else by  # which has no weights
        figures = torch.tensor([getattr(concept, by) for concept in self.concepts], dtype=torch.float64)
        order = by_weight(figures.masked_fill(~self.kept, -torch.inf))
        top = growing(order)
        curves = self._probabilities_with(torch.cat([top, ~top]) & self.kept)[:, self.index].tolist()
        add, remove = curves[: len(top) - 1], curves[len(top) + 1 :]
        whole = float(self.probabilities[self.index])
        return Ablation(tuple(order.tolist()), (*add, whole), (whole, *remove))

    @cached_property
    def path(self) -> tuple[Step, ...]:
        if not self.decided:
            return ()
        tree, names = self.model.tree, self.model.node_names
        mass = {node: float(self.probabilities[tree.members[node]].sum()) for node in tree.path(self.index)}
        return tuple(Step(names[node], names[child], mass[child] / mass[node]) for node, child in pairwise(mass))

    def against(self, rival: int) -> Contest:
        """Each concept's margin over a rival class: in logits, or in probability if not `additive`."""
        margins = self.verdict.terms[0, :, self.index] - self.verdict.terms[0, :, rival] + 0.0
        lead = self.verdict.logits[0, self.index] - self.verdict.logits[0, rival]
        remainder = float(lead - margins.sum()) if self.card.wrapped and self.decided else 0.0
        return Contest(self.index, rival, tuple(margins.tolist()), remainder)

    @cached_property
    def smallest_sets(self) -> tuple[Change | None, Change | None]:
        """The fewest concepts that keep the verdict on their own, and the fewest whose removal flips it."""
        return self._smallest_set(keeps=True), self._smallest_set(keeps=False)

    def _smallest_set(self, keeps: bool) -> Change | None:
        """One size after another, since each set may cost a pass of a wrapped classifier."""
        kept = subsets(self.kept)
        named = kept if keeps else self.kept & ~kept
        for size in named.sum(dim=1).unique():
            sized = named.sum(dim=1) == size
            sureness, winner = self._probabilities_with(kept[sized]).max(dim=-1)
            if (eligible := (winner == self.index) == keeps).any():
                best = int((sureness * eligible).argmax())
                names = tuple(compress(self.card.concepts, named[sized][best]))
                return Change(names, self.card.labels[winner[best]], float(sureness[best]))
        return None

    def to_json(self) -> dict[str, Any]:
        """The line that `partwise explain --json` prints, less its `image`."""
        fields = ("name", "weight", "area", "contribution", "share", "margin")
        return {
            "class": self.class_name,
            "label": self.label,
            "probability": self.probability,
            "logit": self.logit,
            "rival": self.rival,
            "concepts": [{field: getattr(concept, field) for field in fields} for concept in self.concepts],
            "ablation": {"add": list(self.ablation.add), "remove": list(self.ablation.remove)},
            "path": [asdict(step) for step in self.path],
            "warnings": list(self.warnings),
            "unfamiliar": self.unfamiliar,
        } | ({"remainder": self.remainder} if self.card.wrapped else {})

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Explanation, (self.model, self.evidence, self.hidden)

    def __repr__(self) -> str:
        return f"<Explanation: {self.story.brief}>"

    def _repr_html_(self) -> str:
        remarks = (*self.evidence.notes, *self.warnings)
        return notebook_view(self.story, data_url(ImageOps.contain(self.overlay(), (380, 380))), remarks)

    def _probabilities_with(self, kept: Tensor) -> Tensor:
        return self.model.judge(self.evidence, kept).logits.softmax(dim=-1)

    def _experts(self, values: Tensor) -> np.ndarray:
        if self.card.wrapped:
            raise PartwiseError("A wrapped classifier has no experts, and so no features or logits of theirs.")
        return values[0].numpy().copy()
