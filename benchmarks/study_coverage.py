"""How often a study's 95% intervals hold the truth, over many simulated studies.

    python benchmarks/study_coverage.py [--studies N]

In a study of agreement, a measure's truth is its mean over all the simulated studies of one size. In a study of
usefulness it is worked out from the simulation's normal distributions. Two of its three arms are equally good, and
the third is better by a planted amount.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from partwise.study import usefulness
from partwise.study.agreement import analyse
from partwise.study.summary import as_json
from support.studies import simulated_arms, simulated_responses, true_rates

SIZES = [(30, 60, 60), (30, 60, 15), (10, 20, 10)]  # people, images, images per person
PLANTED = 0.4  # added to a person's skill, in standard deviations of one answer's noise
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
    insights = {"none": 0, "parts": PLANTED, "heatmap": 0}
    planted = {name: rate - true_rates(0)[name] for name, rate in true_rates(PLANTED).items()}
    print(f"The planted difference in accuracy is {planted['accuracy']:.1%}.")
    print("people an arm, images, each | measure | an arm's rate | no difference | the planted one | which is found")
    for people, images, each in [(30, 60, 20), (15, 40, 40), (10, 20, 10), (5, 20, 20)]:
        rng = np.random.default_rng([people, images, each])
        studies = (simulated_arms(rng, 3 * people, images, each, insights) for _ in range(count))
        reports = [as_json(usefulness.analyse(study)) for study in studies]
        better, equal = ([report["differences"][pair] for report in reports] for pair in (0, 1))
        for name, truth in planted.items():
            shares = [
                coverage([report["arms"][0] for report in reports], name, true_rates(0)[name]),
                coverage(equal, name, 0),
                coverage(better, name, truth),
                fmean((each[f"{name}_interval"] or [0])[0] > 0 for each in better),
            ]
            print((people, images, each), name, *(f"{share:.1%}" for share in shares), sep=" | ", flush=True)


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
