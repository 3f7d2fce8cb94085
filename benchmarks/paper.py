"""The concept-experts paper's tables, figures and claims beside ours. It writes docs/paper-results.md.

python benchmarks/paper.py --data DIR [--models DIR] [--out DIR]

Accuracies, weights and curves are those that `partwise train` measured on the whole test splits.
"""

import io
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import common
from PIL import Image

import partwise
from partwise.checkpoint.card import Card, read_card
from partwise.checkpoint.network import Network
from partwise.checkpoint.weights import read_network
from partwise.data import Dataset, Sample, open_dataset
from partwise.evaluation.published import PUBLISHED, Published
from partwise.evaluation.report import Report, read_report
from partwise.features.extraction import Extractor
from partwise.model.framing import assign, presence
from partwise.runtime.progress import progress_bars
from partwise.training.concepts import find_concepts

ROOT = Path(__file__).parents[1]
PHOTOS = 300  # test photos in which the concepts are counted
PEOPLE = 0.65  # their accuracy on FER-2013, as the paper quotes it
Finding = tuple[bool, str]  # whether a claim held, and the figures that say so


@dataclass(frozen=True)
class Measured:
    folder: Path
    card: Card
    report: Report

    @property
    def background(self) -> int:
        return self.card.concepts.index("background")

    def ranked(self) -> list[tuple[str, float, float]]:
        """Each concept's name, and its mean weights at γ = 1 and γ = 0."""
        weights = self.report.weights_by_gamma
        return sorted(zip(self.card.concepts, weights["1"], weights["0"], strict=True), key=lambda row: -row[1])


@dataclass(frozen=True)
class Task:
    name: str
    numbers: tuple[int, int, int, int]  # in the paper: of the two tables, the grid and the curves
    first: str  # a word in the name of the concept that the paper finds most important
    photos: tuple[str, ...]
    pooled: Measured
    isolated: Measured

    @property
    def paper(self) -> Published:
        return PUBLISHED[self.pooled.card.dataset]


def read_tasks(models: Path) -> list[Task]:
    def both(name: str) -> Iterator[Measured]:
        for folder in (models / f"{name}-pooled", models / name):
            yield Measured(folder, read_card(folder), read_report(folder))

    birds = ("blue-jay", "american-goldfinch", "horned-lark")
    return [
        Task("faces", (1, 2, 3, 4), "mouth", ("grace-hopper", "eileen-collins"), *both("faces")),
        Task("birds", (3, 4, 5, 6), "head", birds, *both("birds")),
    ]


def table(*rows: Iterable[object]) -> str:
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    return "\n".join([head, "| --- " * head.count(" |") + "|", *body])


def accuracy_table(task: Task) -> str:
    pooled, isolated = task.pooled.report, task.isolated.report
    ours = {
        f"`{task.name}-pooled`": pooled.accuracy,
        "Its plain baseline": pooled.black_box.accuracy,
        f"`{task.name}`, with isolated experts": isolated.accuracy,
    }
    sources = {"measured here": ours, "quoted": task.paper.accuracy}
    rows = ((name, f"{value:.2%}", source) for source, own in sources.items() for name, value in own.items())
    return table((f"Table {task.numbers[0]}", "Accuracy", "Source"), *rows)


def weights_table(task: Task) -> str:
    quoted = task.paper.weights
    papers = [(name, weight, quoted.get("0", {}).get(name)) for name, weight in quoted["1"].items()]
    columns = [
        [f"{name} {one:.3f}" + ("" if zero is None else f" ({zero:.3f})") for name, one, zero in ranked]
        for ranked in (papers, task.pooled.ranked(), task.isolated.ranked())
    ]
    head = (f"Table {task.numbers[1]}, quoted", f"`{task.name}-pooled`", f"`{task.name}`")
    return table(head, *zip_longest(*columns, fillvalue=""))


def claims(task: Task) -> dict[str, Finding | None]:
    """Those that a report can settle. None for one that the paper does not make of this task."""
    model, paper = task.pooled, task.paper
    report, ranked, count = model.report, model.ranked(), len(model.card.concepts)
    box, target, curves = report.black_box, paper.accuracy["Concept experts, ResNet-101"], report.curves["fixed"]
    gap = f"{100 * box.difference:+.1f} points ({100 * box.interval[0]:+.1f} to {100 * box.interval[1]:+.1f})"
    removed, added = max(paper.remove), sorted(paper.add)[1]
    least_one, least_zero = (min(row[n] for row in ranked if row[0] != "background") for n in (1, 2))
    traits, is_fer = report.traits, model.card.dataset == "fer"
    return {
        "The model is within a point of a plain classifier, or ahead": (box.difference >= -0.01, gap.replace("-", "−")),
        "It beats that classifier": (box.outcome == "beats", ""),
        "It reaches the paper's accuracy": (report.accuracy >= target, f"{report.accuracy:.1%} against {target:.1%}"),
        f"It beats people's {PEOPLE:.0%}": (report.accuracy > PEOPLE, "") if is_fer else None,
        "The mouth, or the head, weighs most": (task.first in ranked[0][0], ""),
        "The background weighs least": (ranked[-1][0] == "background", ""),
        "The heaviest parts alone keep nine tenths of the accuracy": (
            curves.add[added] >= 0.9 * report.accuracy,
            f"{curves.add[added]:.1%} with {added}",
        ),
        "Without the heaviest, it loses over half": (
            curves.remove[removed] < report.accuracy / 2,
            f"{curves.remove[removed]:.1%} without {removed}",
        ),
        "Only γ keeps every part above a tenth of an equal weight": (
            least_zero < 0.1 / count <= least_one,
            f"the least is {least_one:.3f} with it, {least_zero:.3f} without",
        ),
        "The weights follow a species' field marks": traits
        and (traits.interval[0] > traits.chance, f"{traits.agreement:.0%} of species, {traits.chance:.0%} by chance"),
    }


def rarest_concept(network: Network, samples: Sequence[Sample]) -> float:
    """The share of the photos in which that concept is the likeliest anywhere."""
    assignment = assign(Extractor(network).locate(samples, "test").occurrence)
    return float(presence(assignment, network.recipe.partition.concepts).float().mean(dim=0).min())


def claims_on_concepts(task: Task, dataset: Dataset) -> dict[str, Finding | None]:
    """Eq. 2 is tried in two short runs from the paper's own start, at random: ours has every concept already."""
    samples, recipe = random.Random(0).sample(dataset.test, PHOTOS), task.pooled.card.recipe
    rarest = rarest_concept(read_network(task.pooled.folder, task.pooled.card), samples)
    needed = None
    if dataset.kind == "fer":
        short = {"epochs": 0.15, "batch": 32, "frozen_blocks": 10, "head_boost": 20}
        recipe = recipe.model_copy(update={"tuning": recipe.tuning.model_copy(update=short)})
        recipes = (recipe.with_partition(start="random", occurrence_weight=weight) for weight in (1.0, 0.0))
        with_it, without = (rarest_concept(find_concepts(each, dataset).network, samples) for each in recipes)
        needed = (without < 0.9 <= with_it, f"the rarest is in {with_it:.0%} with it, {without:.0%} without")
    return {
        "Every concept is found in nine photos of ten": (rarest >= 0.9, f"the rarest in {rarest:.0%}"),
        "From a random start, that needs Eq. 2": needed,
    }


def claims_table(tasks: Sequence[Task], found: Sequence[dict[str, Finding | None]]) -> str:
    def cell(finding: Finding | None) -> str:
        if finding is None:
            return ""
        held, figures = finding
        return ("**held**" if held else "**did not hold**") + f": {figures}" * bool(figures)

    rows = ((claim, *(cell(own[claim]) for own in found)) for claim in found[0])
    return table(("Claim", *(f"`{task.name}-pooled`" for task in tasks)), *rows)


def draw_curves(task: Task, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4), layout="constrained")
    for axes, way, done in zip(
        figure.subplots(1, 2, sharey=True), ("add", "remove"), ("added", "removed"), strict=True
    ):
        for model, marker in ((task.pooled, "o"), (task.isolated, "s")):
            accuracy = [100 * share for share in getattr(model.report.curves["fixed"], way)]
            axes.plot(accuracy, marker=marker, label=model.folder.name)
        quoted = getattr(task.paper, way)
        axes.plot(list(quoted), [100 * share for share in quoted.values()], "kx", ms=9, label="the paper, quoted")
        axes.set(xlabel=f"Heaviest parts {done}", ylim=(0, 100))
    figure.axes[0].set_ylabel("Test accuracy (%)")
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=130)


def draw_grid(task: Task, model: Measured, path: Path) -> None:
    photos = [common.SAMPLES / task.name / f"{name}.jpg" for name in task.photos]
    picture = Image.open(io.BytesIO(partwise.grid(partwise.load(model.folder).explain_many(photos)).file("png")))
    picture.reduce(2).save(path)


def section(task: Task) -> str:
    alone = task.pooled.report.concepts[task.pooled.background].accuracy
    grid, curves, classes = *task.numbers[2:], len(task.pooled.card.classes)
    return f"""## {task.name.capitalize()}

{accuracy_table(task)}

**The background's expert alone is right on {alone:.1%}** of the test photos, among {classes} classes.

{weights_table(task)}

![Figure {grid}, by {task.name}-pooled](images/paper-{task.name}-pooled.webp)
![Figure {grid}, by {task.name}](images/paper-{task.name}.webp)
![Figure {curves}: accuracy as parts are added and removed](images/paper-{task.name}-curves.webp)
"""


def page(tasks: Sequence[Task], found: Sequence[dict[str, Finding | None]]) -> str:
    opening = f"""# Does the paper hold?

`python benchmarks/paper.py --data DIR` writes this page. It sets [the paper's model](papers.md), as trained here, \
beside the paper's own figures and our isolated models.
Ours are from one seed, on the whole test splits. A claim that fails here may still hold with the paper's larger \
network and 200 epochs.

{claims_table(tasks, found)}

The first row's brackets hold the paired 95% interval. The concepts are counted in {PHOTOS} test photos, and Eq. 2 is \
tried in two short runs on faces.
The paper also asked 30 people whether they agree with its weights. That is **not tested** here, and \
[Studies](studies.md) can repeat it. Whether the concepts are ones that a person can name, the grids let you judge.

Below, Tables 2 and 4 give the mean weights with γ = 1, and in brackets with γ = 0. Each pair of grids shows the \
pooled model first, on the [sample photos](../dashboard/partwise_dashboard/samples/credits.toml).
The curves remove a pooled model's part by setting its features to zero, and an isolated model's by hiding it.
"""
    return "\n".join([opening, *map(section, tasks)])


def main() -> None:
    options = common.parser(__doc__, "a folder that holds CUB-200-2011 and FER-2013")
    options.add_argument("--models", type=Path, default=ROOT / "checkpoints", help="a folder of the four models")
    options.add_argument("--out", type=Path, default=ROOT / "docs", help="a folder for the page and its images")
    args = options.parse_args()
    tasks, found = read_tasks(args.models), []
    (images := args.out / "images").mkdir(parents=True, exist_ok=True)
    for task in tasks:
        with progress_bars():
            found.append(claims(task) | claims_on_concepts(task, open_dataset(args.data, task.pooled.card.dataset)))
        draw_curves(task, images / f"paper-{task.name}-curves.webp")
        for model in (task.pooled, task.isolated):
            draw_grid(task, model, images / f"paper-{model.folder.name}.webp")
    (written := args.out / "paper-results.md").write_text(page(tasks, found), encoding="utf-8")
    print(f"Wrote {written}")


if __name__ == "__main__":
    main()
