#!/usr/bin/env python3
"""Times each project sequentially, tuned, under Polly and under GCC's parallelizer, and checks the outputs.

The expert is the project with its own OpenMP directives, which are then removed before it is tuned.
Options that this script does not know go to `pragmatist tune`.
"""

from __future__ import annotations

import math
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from projects import Failed, Project, call, parser, projects

NUMBER = re.compile(rb"(-?\d+\.?\d*(?:[eE][-+]?\d+)?)")
COLUMNS = ["tuned", "polly", "gcc"]
# The same with -march=native, which shows what that flag alone would give.
NATIVE_COLUMNS = ["native", "tuned-native", "polly-native", "expert-native"]
NATIVE = "-march=native"
POLLY = ["-mllvm", "-polly", "-mllvm", "-polly-parallel", "-lgomp"]
MOST_ROUNDS = 21
# A run is stopped at this many times the sequential one, and counts as no slower than that.
PATIENCE = 2.0


@dataclass
class Run:
    wall: float
    seconds: float
    output: bytes | None


@dataclass
class Result:
    ratios: list[float] = field(default_factory=list)
    remark: str = ""

    @property
    def speedup(self) -> float:
        """A build that fails or prints something else is of no use, so the user keeps the original."""
        return statistics.median(self.ratios) if self.ratios and self.remark in ("", "stopped") else 1.0


def run(project: Project, program: Path, timeout: float | None = None) -> Run:
    log = project.root.parent / "output"
    log.unlink(missing_ok=True)
    command = project.run.replace("{exe}", shlex.quote(str(program)))
    with log.open("wb") as sink:
        start = time.perf_counter()
        child = subprocess.Popen(
            ["timeout", f"{timeout or 0:.3f}", "sh", "-c", command],
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            stdout=sink,
            stderr=sink,
        )
        status = child.wait()
        wall = time.perf_counter() - start
    if status == 124:
        return Run(wall, wall, None)
    output, seconds = log.read_bytes() + b"exit %d" % status, wall
    if metric := project.settings.get("metric"):
        pattern = re.compile(metric.encode(), re.MULTILINE)
        seconds, output = sum(map(float, pattern.findall(output))) or wall, pattern.sub(b"", output)
    if ignored := project.settings.get("ignore_output"):
        output = b"\n".join(line for line in output.splitlines() if not re.search(ignored.encode(), line))
    return Run(wall, seconds, output)


def agree(expected: bytes, got: bytes) -> bool:
    """Reals may differ by one part in a million, or one unit in their last digit."""

    def close(a: bytes, b: bytes) -> bool:
        if not (b"." in a and NUMBER.fullmatch(a) and NUMBER.fullmatch(b)):
            return False
        digits, _, exponent = a.lower().partition(b"e")
        unit = 10.0 ** (int(exponent or 0) - len(digits.partition(b".")[2]))
        return math.isclose(float(a), float(b), rel_tol=1e-6, abs_tol=1.01 * unit)

    if expected == got:
        return True
    left, right = NUMBER.split(expected), NUMBER.split(got)
    return len(left) == len(right) and all(a == b or close(a, b) for a, b in zip(left, right, strict=True))


def compare(
    project: Project, original: Path, rivals: dict[str, Path], seconds: float
) -> tuple[float, dict[str, Result]]:
    """The programs take turns, so that a drift of the machine cancels in each round's ratios."""
    results = {name: Result() for name in rivals}
    times: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(times) < MOST_ROUNDS and (not times or time.perf_counter() < deadline):
        sequential = run(project, original)
        times.append(sequential.seconds)
        for name, program in rivals.items():
            rival = run(project, program, PATIENCE * sequential.wall + 1)
            if rival.output is None:
                results[name].remark = "stopped"
                rival.seconds -= sequential.wall - sequential.seconds
            elif not agree(sequential.output or b"", rival.output):
                results[name].remark = "differs"
            results[name].ratios.append(sequential.seconds / rival.seconds)
    return statistics.median(times), results


def main() -> int:
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="holds a folder for each project")
    options.add_argument(
        "--columns", nargs="+", choices=[*COLUMNS, "expert", *NATIVE_COLUMNS], default=COLUMNS
    )
    options.add_argument(
        "--seconds", type=float, default=10, help="of timing for each project, after which no round starts"
    )
    options.add_argument(
        "--keep", type=Path, metavar="DIR", help="where to keep each project's patch and reports"
    )
    args, tune_options = options.parse_known_args()
    peers: dict[str, Callable[[Project], Path]] = {
        "polly": lambda it: it.build("polly", POLLY, clang=True),
        "polly-native": lambda it: it.build("polly-native", [*POLLY, NATIVE], clang=True),
        "expert": lambda it: it.build("expert", ["-fopenmp"]),
        "expert-native": lambda it: it.build("expert-native", ["-fopenmp", NATIVE]),
        "native": lambda it: it.build("native", [NATIVE]),
        "gcc": lambda it: it.build("gcc", [f"-ftree-parallelize-loops={len(os.sched_getaffinity(0))}"]),
    }
    print(
        f"{'project':<18}{'sequential':>11}",
        *(f"{name:>14}" for name in args.columns),
        " trials  tuning  in runs",
    )
    rows, faults = [], 0
    for project in projects(args.folder, args.only):
        rivals = {}
        for name in set(peers) & set(args.columns):
            try:
                rivals[name] = peers[name](project)
            except Failed as failure:
                print(f"{project.name}, {name}: {failure}", file=sys.stderr)
        try:
            original = project.build("sequential")
            if "expert" in rivals or "expert-native" in rivals:
                project.remove_directives()
            tuning = project.tune(args.bin, tune_options)
            out = project.root / "pragmatist.out"
            if args.keep:
                shutil.copytree(out, args.keep / project.name, dirs_exist_ok=True)
            call(["patch", "-p1", "-i", out / "changes.patch"], project.root)
            has_patch = (out / "changes.patch").stat().st_size > 0
            flags = ["-fopenmp"] if has_patch else []
            rivals["tuned"] = project.build("tuned", flags)
            if "tuned-native" in args.columns:
                rivals["tuned-native"] = project.build("tuned-native", [*flags, NATIVE])
        except Failed as failure:
            print(f"{project.name}: {failure}", file=sys.stderr)
            faults += 1
            continue
        seconds, results = compare(project, original, rivals, args.seconds)
        faults += bool(results["tuned"].remark)
        rows.append([results.get(name, Result(remark="failed")) for name in args.columns])
        cells = (f"{result.remark} {result.speedup:.2f}x".rjust(14) for result in rows[-1])
        spent = tuning["total_seconds"]
        effort = f"{len(tuning['trials']):>7}{spent:>6.0f} s{spent / tuning['baseline_seconds']:>9.0f}"
        print(f"{project.name:<18}{seconds:>9.4f} s", *cells, effort, flush=True)
    means = (
        statistics.geometric_mean(result.speedup for result in column) for column in zip(*rows, strict=True)
    )
    print(f"{'geometric mean':<29}", *(f"{mean:>13.2f}x" for mean in means))
    return int(faults > 0 or not rows)


if __name__ == "__main__":
    sys.exit(main())
