"""From the stages' progress events to one bar, and the time left. Work is counted in backbone passes."""

from partwise.data import SPLITS, Dataset
from partwise.runtime.progress import Progress
from partwise.training.projects.runs import Status

FITTING = 25  # all that follows the backbone takes about as long as this many passes
ENOUGH = 6  # passes to time, before any time left is told


class Estimator:
    def __init__(self, dataset: Dataset, seed_images: int) -> None:
        seeded = min(len(dataset.train), seed_images)
        self.passes = {"Seeding concepts": seeded}  # of each stage, in order, with an empty cache
        for split in SPLITS:
            images = len(dataset.split(split))
            self.passes |= {f"Partitioning {split}": images - seeded * (split == "train"), f"Reading {split}": images}
        self.last: tuple[Progress, float] | None = None
        self.timed, self.seconds, self.fitting_began = 0, 0.0, 0.0

    def update(self, event: Progress, now: float) -> Status:
        stages, planned = list(self.passes), self.passes.get(event.stage)
        if planned and self.last and self.last[0].stage == event.stage and event.done > self.last[0].done:
            self.timed += event.done - self.last[0].done
            self.seconds += now - self.last[1]
        self.last, pace = (event, now), self.seconds / self.timed if self.timed >= ENOUGH else None
        if planned is None:
            self.fitting_began = self.fitting_began or now
            title, left = "Fitting the experts", max(FITTING - (now - self.fitting_began) / (pace or 0.2), 1)
        else:
            later = sum(self.passes[stage] for stage in stages[stages.index(event.stage) + 1 :])
            title = "Looking for parts" if event.stage == stages[0] else "Reading the photos"
            left = min(event.total - event.done, planned) + later + FITTING
        share = 1 - left / (sum(self.passes.values()) + FITTING)
        return Status(stage=title, share=share, seconds_left=None if pace is None else left * pace)
