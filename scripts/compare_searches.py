#!/usr/bin/env python3
"""Counts the trials that Q-learning and random search need to come within 5% of the exhaustive best.

Every trial is judged by its candidate's median over all its runs in exhaustive search, so that luck in
one run decides nothing. Only the nest with the most time in each project counts.
"""

from __future__ import annotations

import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any

from projects import parser, projects

WITHIN = 0.95
# Such a trial times the loops after the nest too.
JOINED = "with the loops after it"


def place(item: dict[str, Any]) -> tuple[str, int]:
    return item["file"], item["line"]


def trials(tuning: dict[str, Any], nest: tuple[str, int]) -> list[tuple[tuple[str, int, str], float]]:
    own = (
        trial
        for trial in tuning["trials"]
        if place(trial["nest"]) == nest and JOINED not in trial["directive"]
    )
    return [((*place(trial), trial["directive"]), trial["speedup"] or 0.0) for trial in own]


def draws(candidates: int, good: int) -> float:
    """The mean number of random draws, with none repeated, up to the first good one."""
    return (candidates + 1) / (good + 1)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="holds a folder for each project")
    options.add_argument("--seeds", type=int, default=5)
    options.add_argument("--repeats", type=int, default=1, help="of the exhaustive search")
    options.add_argument("--budget", default="60s", help="of each seeded search")
    options.add_argument("--run-random", action="store_true", help="in place of its mean over all seeds")
    args = options.parse_args()
    totals = {"q": 0.0, "random": 0.0}
    for project in projects(args.folder, args.only):
        wholes = [
            project.tune(args.bin, ["--search=exhaustive", "--budget=20m"]) for _ in range(args.repeats)
        ]
        nests = {place(trial["nest"]) for trial in wholes[0]["trials"]}
        shares = {place(hot): hot["share"] for hot in wholes[0]["hot_loops"] if place(hot) in nests}
        if not shares:
            continue
        nest = max(shares, key=lambda it: shares[it])
        samples = defaultdict(list)
        for candidate, speedup in (trial for whole in wholes for trial in trials(whole, nest)):
            samples[candidate].append(speedup)
        worth = {candidate: statistics.median(speedups) for candidate, speedups in samples.items()}
        good = {candidate for candidate, speedup in worth.items() if speedup >= WITHIN * max(worth.values())}
        print(
            f"{project.name}: {len(good)} of {len(worth)} candidates are within 5% of {max(worth.values()):.2f}x"
        )
        for search in totals:
            counts, shown, spent = [], [], []
            for seed in range(args.seeds if search == "q" or args.run_random else 0):
                tuning = project.tune(
                    args.bin, [f"--search={search}", f"--seed={seed}", f"--budget={args.budget}"]
                )
                tried = [candidate for candidate, _ in trials(tuning, nest)]
                spent.append(tuning["total_seconds"] / tuning["baseline_seconds"])
                hit = next((at for at, candidate in enumerate(tried, 1) if candidate in good), None)
                # A search that ends short is charged what random draws from the rest would need.
                counts.append(hit or len(tried) + draws(len(worth) - len(set(tried)), len(good)))
                shown.append(str(hit) if hit else f"~{counts[-1]:.0f}")
            mean = statistics.mean(counts) if counts else draws(len(worth), len(good))
            totals[search] += mean
            cost = f"; a whole tuning takes {statistics.median(spent):.0f} runs" if spent else ""
            print(f"  {search:<7}{mean:>6.1f}  {' '.join(shown)}{cost}", flush=True)
    if totals["random"]:
        print(
            f"in all: q {totals['q']:.1f}, random {totals['random']:.1f}, ratio {totals['q'] / totals['random']:.2f}"
        )


if __name__ == "__main__":
    main()
