"""From the stages' progress events to one bar, and the time left. Work is counted in backbone passes."""

from partwise.data import Dataset
from partwise.runtime.progress import Phase, Progress
from partwise.training.projects.runs import Status

TITLES = {
    Phase.CONCEPTS: "Looking for parts",
    Phase.FEATURES: "Reading the photos",
    Phase.HEAD: "Fitting the experts",
    Phase.SHORTCUTS: "Checking for shortcuts",
    Phase.SAVING: "Measuring the model",
}
FITTING = 15  # fitting the head, or measuring it, takes about as long as this many passes
ENOUGH = 6  # passes to time, before any time left is told


class Estimator:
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
