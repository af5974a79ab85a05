#!/usr/bin/env python3
"""Makes the built-in policy afresh, by exhaustive search on the programs in benchmarks/."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from projects import REPOSITORY, parser, projects


def main() -> None:
    args = parser(__doc__).parse_args()
    with TemporaryDirectory() as scratch:
        policy = Path(scratch) / "policy.json"
        policy.write_text('{"schema": 1, "states": {}}')
        for project in projects(REPOSITORY / "benchmarks", args.only):
            tuning = project.tune(args.bin, ["--search=exhaustive", "--budget=20m", f"--policy={policy}"])
            print(
                f"{project.name}: {tuning['candidates']} candidates in {tuning['total_seconds']:.0f} s",
                flush=True,
            )
        states = json.loads(policy.read_text())["states"]
    rows = ",\n".join(f"{json.dumps(state)}: {json.dumps(actions)}" for state, actions in states.items())
    (REPOSITORY / "src/learn/policy.json").write_text(f'{{"schema": 1, "states": {{\n{rows}\n}}}}\n')


if __name__ == "__main__":
    main()
