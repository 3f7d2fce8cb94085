"""What the training process does: show the parts first, then train on them, until the user wants others."""

import time

from partwise.checkpoint.folder import SAMPLES
from partwise.checkpoint.names import named_card
from partwise.checkpoint.samples import sample_file
from partwise.data import Dataset
from partwise.errors import PartwiseError
from partwise.evaluation.health import partition_warnings
from partwise.evaluation.report import read_report
from partwise.features.extraction import Extractor
from partwise.images import data_url
from partwise.recipes.loader import load_recipe
from partwise.recipes.schema import Recipe
from partwise.runtime.progress import Phase, Progress, listening
from partwise.training import sheets
from partwise.training.concept_names import name_concepts
from partwise.training.concepts import Concepts
from partwise.training.projects import project, runs
from partwise.training.projects.runs import Parts, Request, Status
from partwise.training.run import train
from partwise.training.seeding import seeding_samples

SHEET_IMAGES = 18
REPORT_SECONDS = 0.5
TITLES = {
    Phase.CONCEPTS: "Looking for parts",
    Phase.FEATURES: "Reading the photos",
    Phase.HEAD: "Fitting the experts",
    Phase.SHORTCUTS: "Checking for shortcuts",
    Phase.SAVING: "Measuring the model",
}
FITTING = 15  # fitting the head, or measuring it, takes about as long as this many passes
ENOUGH = 6  # passes to time, before any time left is told


class _Superseded(Exception):
    """The user has asked for other parts."""


def work() -> None:
    dataset = None
    while (asked := runs.request()) and not runs.is_trained(asked) and not runs.status(asked).error:
        try:
            recipe = _recipe(asked)
            dataset = dataset or project.current().open(recipe.seed)
            with listening(_Reporter(asked, recipe, dataset)):
                _train(asked, recipe, dataset)
        except _Superseded:
            continue
        except (PartwiseError, OSError) as error:
            Status(error=str(error)).write(runs.results(asked) / "status.json")
    runs.deliver()


def _recipe(asked: Request) -> Recipe:
    recipe = load_recipe(runs.RECIPE)
    title = project.current().title.strip() or project.UNTITLED
    about = recipe.about.model_copy(update={"title": f"{title}, round {asked.round}" if asked.round > 1 else title})
    return recipe.model_copy(update={"about": about}).with_partition(concepts=asked.concepts)


def _train(asked: Request, recipe: Recipe, dataset: Dataset) -> None:
    """Adding photos keeps the last model's parts, unless its foreground was never chosen, and may not suit them."""
    earlier = runs.earlier_model(asked, dataset)
    kept = earlier if earlier and read_report(earlier).foreground else None
    train(
        recipe,
        dataset,
        runs.model(asked),
        concepts_from=kept,
        ignore_marks=asked.ignore_marks,
        ignore_parts=asked.ignore_parts,
        on_concepts=lambda concepts: _show_parts(asked, concepts, dataset, named_card(kept).concepts if kept else ()),
        amend=lambda results: results.other_files.update({SAMPLES: sample_file(dataset)}),
    )


def _show_parts(asked: Request, concepts: Concepts, dataset: Dataset, names: tuple[str, ...]) -> None:
    """On the images that seeded them, whose tokens are at hand."""
    if runs.parts(asked) is not None:
        return
    network, recipe = concepts.network, concepts.network.recipe
    samples = seeding_samples(recipe, dataset.train)
    locations = Extractor(network).locate(samples, "train")
    pictures = [data_url(picture) for picture in sheets.painted(network, samples, locations, SHEET_IMAGES)]
    names = names or name_concepts(recipe, dataset, locations.occurrence, None)[0]
    findings = partition_warnings(locations.occurrence, [str(number + 1) for number in range(len(names))])
    warnings = [text.partition(" Try ")[0].replace("The concept", "Part") for text in findings]  # without recipe keys
    parts = Parts(names=list(names), pictures=pictures, warnings=warnings, foreground=concepts.sentence)
    parts.write(runs.results(asked) / "parts.json")


class _Reporter:
    """Turns progress events into the status that the page shows, and notices a change of mind."""

    def __init__(self, asked: Request, recipe: Recipe, dataset: Dataset) -> None:
        self.results, self.reported = runs.results(asked), 0.0
        self.estimator = Estimator(dataset, recipe.partition.seed_images)

    def __call__(self, event: Progress) -> None:
        status = self.estimator.update(event, now := time.monotonic())
        if now - self.reported < REPORT_SECONDS:
            return
        self.reported = now
        if (asked := runs.request()) is None or runs.results(asked) != self.results:
            raise _Superseded
        status.write(self.results / "status.json")


class Estimator:
    """From the stages' progress events to one bar, and the time left. Work is counted in backbone passes."""

    def __init__(self, dataset: Dataset, seed_images: int) -> None:
        images, tried = len(dataset.train + dataset.val + dataset.test), min(len(dataset.train), seed_images)
        self.passes = {  # with an empty cache, and no cue that looks suspicious
            Phase.CONCEPTS: tried,
            Phase.FEATURES: round(2.2 * images) - tried,
            Phase.SHORTCUTS: min(images, 80),
            Phase.HEAD: FITTING,
            Phase.SAVING: FITTING,
        }
        self.last: tuple[Progress, float] | None = None
        self.done, self.timed, self.seconds = 0.0, 0, 0.0  # `done` is of the present phase

    @property
    def pace(self) -> float | None:
        return self.seconds / self.timed if self.timed >= ENOUGH else None

    def update(self, event: Progress, now: float) -> Status:
        phase, (last, then) = event.phase or Phase.CONCEPTS, self.last or (event, now)
        self.last = event, now
        if event.phase != last.phase:
            self.done = 0
        elif phase not in (Phase.CONCEPTS, Phase.FEATURES):
            self.done += (now - then) / (self.pace or 0.2)
        elif event.total == last.total and event.done > last.done:
            self.done += event.done - last.done
            self.timed += event.done - last.done
            self.seconds += now - then
        later = sum(passes for each, passes in self.passes.items() if each.value > phase.value)
        left, pace = max(self.passes[phase] - self.done, 1) + later, self.pace
        share = 1 - left / sum(self.passes.values())
        return Status(stage=TITLES[phase], share=share, seconds_left=None if pace is None else left * pace)
