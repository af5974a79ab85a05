#!/usr/bin/env python3
"""Searches each project exhaustively, and keeps what its candidates were worth for scripts/replay.rs."""

import json
from pathlib import Path

from projects import parser, projects


def main() -> None:
    options = parser(__doc__)
    options.add_argument("folder", type=Path, help="holds a folder for each project")
    options.add_argument("out", type=Path, help="gets a file for each project")
    args = options.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    for project in projects(args.folder, args.only):
        tuning = project.tune(args.bin, ["--search=exhaustive", "--budget=20m"])
        (args.out / f"{project.name}.json").write_text(json.dumps(tuning["surveys"]))
        print(
            f"{project.name}: {tuning['candidates']} candidates in {tuning['total_seconds']:.0f} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
