"""How often a study's 95% intervals hold the truth, over many simulated studies.

    python benchmarks/study_coverage.py [--studies N]

In a study of agreement, a measure's truth is its mean over all the simulated studies of one size. In a study of
usefulness it is worked out from the simulation's normal distributions.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from partwise.study import usefulness
from partwise.study.report import analyse
from partwise.study.summary import as_json
from support.studies import simulated_judgements, simulated_responses, true_usefulness

SIZES = [(30, 60, 60), (30, 60, 15), (10, 20, 10)]  # people, images, images per person
MEASURES = ["mean_rating", "rating_gap", "top_k_recall", "kendall_tau", "people_tau", "gain_over_fixed"]


def coverage(reports: list[dict], measure: str, truth: float) -> float:
    intervals = [report[f"{measure}_interval"] for report in reports]
    return fmean(low <= truth <= high for low, high in filter(None, intervals))


def of_agreement(count: int) -> None:
    print("people, images, each", *MEASURES, sep=" | ")
    for size in SIZES:
        rng = np.random.default_rng(size)
        reports = [as_json(analyse(simulated_responses(rng, *size))) for _ in range(count)]
        shares = [coverage(reports, name, fmean(report[name] for report in reports)) for name in MEASURES]
        print(size, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


def of_usefulness(count: int) -> None:
    truth = true_usefulness()
    print("people, images, each", *(f"{name}_gain" for name in truth), sep=" | ")
    for size in [(30, 60, 60), (30, 60, 16), (10, 20, 12)]:
        rng = np.random.default_rng(size)
        reports = [as_json(usefulness.analyse(simulated_judgements(rng, *size))) for _ in range(count)]
        shares = [coverage(reports, f"{name}_gain", value) for name, value in truth.items()]
        print(size, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


KINDS = {"agreement": of_agreement, "usefulness": of_usefulness}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    parser.add_argument("--kind", choices=KINDS, help="default: both")
    args = parser.parse_args()
    for kind in [args.kind] if args.kind else KINDS:
        KINDS[kind](args.studies)


if __name__ == "__main__":
    main()
