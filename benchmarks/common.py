"""What the benchmarks share: a clock, real photos, and a way to report against a goal."""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # for the server launcher and the page helpers

PARTWISE = [sys.executable, "-m", "partwise"]
SAMPLES = Path(__file__).parents[1] / "dashboard" / "partwise_dashboard" / "samples"

missed: list[str] = []


def parser(description: str | None, data: str = "a folder that holds CUB-200-2011") -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--data", type=Path, required=True, help=data)
    return options


def bird_photos(data: Path, count: int) -> list[Path]:
    """A seeded sample of the test split."""
    from partwise.data import open_dataset

    return [Path(str(sample.source)) for sample in random.Random(0).sample(open_dataset(data, "cub").test, count)]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(work: Callable[..., object], inputs: Iterable[object]) -> float:
    """The first input only warms up."""
    return statistics.median([seconds(lambda each=each: work(each)) for each in inputs][1:])


def show(name: str, value: float, unit: str = "", under: float | None = None, over: float | None = None) -> None:
    met = (under is None or value <= under) and (over is None or value >= over)
    goal = f"at most {under}" if under is not None else f"at least {over}" if over is not None else ""
    print(f"{name:58} {value:9.3f} {unit:7} {goal}{'' if met else '  MISSED'}", flush=True)
    if not met:
        missed.append(name)
