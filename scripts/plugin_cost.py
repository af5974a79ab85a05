#!/usr/bin/env python3
"""Times what the plugin's remarks add to the compile of each C or C++ file under a folder, against one parse."""

from __future__ import annotations

import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from projects import COMPILERS, Failed, call, parser


def fastest(commands: Sequence[Sequence[str | Path]], rounds: int) -> list[float]:
    best = [float("inf")] * len(commands)
    for _ in range(rounds):
        for at, command in enumerate(commands):
            start = time.perf_counter()
            call(command, Path.cwd())
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path)
    options.add_argument("--clang", default="clang-19")
    options.add_argument("--rounds", type=int, default=3)
    args = options.parse_args()
    plugin = call([args.bin, "plugin", "--clang", args.clang], Path.cwd()).decode().strip()
    excesses = []
    print(f"{'ms':<40}{'parse':>8}{'added':>8}{'beyond the parse':>18}")
    for source in sorted(file for file in args.folder.rglob("*") if file.suffix in COMPILERS):
        with TemporaryDirectory() as scratch:
            # Lowered SPar code includes oneTBB, which is a cost of the pipeline and not of the remarks.
            lowered, check = (
                Path(scratch) / source.name,
                [args.clang, "-fsyntax-only", f"-iquote{source.parent}"],
            )
            try:
                call([args.bin, "lower", source, "-o", lowered], Path.cwd())
                commands = [[*check, source], [*check, lowered], [*check, source, f"-fplugin={plugin}"]]
                parse, without, loaded = fastest(commands, args.rounds)
            except Failed:
                print(f"{source.name:<40}needs flags of its own")
                continue
        excesses.append(1e3 * (loaded - without - parse))
        print(f"{source.name:<40}{1e3 * parse:>8.0f}{1e3 * (loaded - without):>8.0f}{excesses[-1]:>18.0f}")
    if excesses:
        print(
            f"beyond one parse: median {sorted(excesses)[len(excesses) // 2]:.0f} ms, most {max(excesses):.0f} ms"
        )


if __name__ == "__main__":
    main()
