#!/usr/bin/env python3
"""Compares the cost model's replicas with the best ones, for files that hold one SPar region each.

On this machine's cores, every allocation is run. For more cores, a queueing simulation is fed with the
measured stage times.
"""

from __future__ import annotations

import heapq
import itertools
import json
import random
import statistics
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from projects import call, parser

SIMULATED_CORES = (8, 16, 32, 64)
ITEMS = 3000
# As in the lowered program.
ITEMS_IN_FLIGHT_PER_CORE = 16
# An item's time in a stage is drawn around the measured mean, with a standard deviation of half of it.
GAMMA_SHAPE = 4.0


def simulate(seconds: Sequence[float], replicas: Sequence[int], cores: int) -> float:
    """The speedup. Part 0 is the source; a part with one replica takes its items in order."""
    draw = random.Random(0)
    work = [[mean * draw.gammavariate(GAMMA_SHAPE, 1) for mean in seconds] for _ in range(ITEMS)]
    parts = range(len(seconds))
    waiting: list[list[int]] = [list(range(ITEMS)) if part == 0 else [] for part in parts]
    started, busy = [0 for _ in parts], [0 for _ in parts]
    running: list[tuple[float, int, int]] = []
    now, done = 0.0, 0

    def can_start(part: int) -> bool:
        if not waiting[part] or busy[part] >= replicas[part] or len(running) >= cores:
            return False
        has_room = part > 0 or started[0] - done < ITEMS_IN_FLIGHT_PER_CORE * cores
        return has_room and (replicas[part] > 1 or waiting[part][0] == started[part])

    while done < ITEMS:
        for part in reversed(parts):
            while can_start(part):
                item = heapq.heappop(waiting[part])
                started[part] += 1
                busy[part] += 1
                heapq.heappush(running, (now + work[item][part], item, part))
        now, item, part = heapq.heappop(running)
        busy[part] -= 1
        if part + 1 in parts:
            heapq.heappush(waiting[part + 1], item)
        else:
            done += 1
    return sum(map(sum, work)) / now


def report(tool: Path, file: Path, *words: str) -> dict[str, Any]:
    with TemporaryDirectory() as folder:
        (Path(folder) / file.name).write_bytes(file.read_bytes())
        return dict(json.loads(call([tool, *words, "--format=json", file.name], Path(folder))))


def check(tool: Path, file: Path) -> None:
    tuned = report(tool, file, "tune", "--search=exhaustive", "--budget=10m")
    region = tuned["pipelines"][0]
    seconds = [region["measured_source_seconds"], *(stage["measured_seconds"] for stage in region["stages"])]
    print(f"{file.name}: measured shares", *(f"{part / sum(seconds):.0%}" for part in seconds))
    runs: dict[str, list[float]] = {}
    for trial in tuned["tuning"]["trials"]:
        runs.setdefault(trial["directive"], []).append(trial["speedup"])
    modelled = "replicas " + ", ".join(str(stage["replicas"]) for stage in region["stages"])
    speedups = {counts: statistics.median(each) for counts, each in runs.items()}
    show(f"{tuned['tuning']['threads']} cores, measured", speedups[modelled], max(speedups.values()))
    for cores in SIMULATED_CORES:
        stages = report(tool, file, "analyze", f"--threads={cores}")["pipelines"][0]["stages"]
        model = [stage["replicas"] for stage in stages]
        choices = ({1} if it["stateful"] else {it["replicas"], cores // 2, cores} for it in stages)
        best = max(simulate(seconds, [1, *counts], cores) for counts in itertools.product(*choices))
        show(f"{cores} cores, simulated", simulate(seconds, [1, *model], cores), best)


def show(setting: str, model: float, best: float) -> None:
    print(f"  {setting:<21} model {model:5.2f}x  best {best:5.2f}x  {model / best:.0%}", flush=True)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("files", type=Path, nargs="+")
    args = options.parse_args()
    for file in args.files:
        check(args.bin, file)


if __name__ == "__main__":
    main()
