#!/usr/bin/env python3
"""Times `analyze` against `clang -fsyntax-only` on each database named, on all cores.

With none, it takes a generated program, and then one ten times as large.
"""

from __future__ import annotations

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from projects import Unit, parser, read_entry

FUNCTIONS_IN_A_FILE = 25
FUNCTION = """
static double history_{name}[64];
double step_{name}(struct grid *grid, const double *source, int n)
{{
    double sum = 0, *rows = malloc(n * grid->width * sizeof *rows);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < grid->width; j++)
            rows[i * grid->width + j] = source[j] * {number};
    for (int i = 1; i < n; i++) {{
        grid->cells[grid->order[i]] += rows[i] - rows[i - 1];
        sum += sqrt(rows[i]);
    }}
    for (int i = 0; i < 64; i++) {{
        if (sum > {number})
            break;
        history_{name}[i] = {calls};
    }}
    free(rows);
    return sum + history_{name}[3];
}}
"""
HEAD = "#include <math.h>\n#include <stdlib.h>\nstruct grid { int width, *order; double *cells; };\n"
MAIN = "int main(int n, char **words) { struct grid grid = {n, malloc(n), malloc(n)}; return step_0(&grid, grid.cells, n); }"


def generate(folder: Path, files: int) -> Path:
    """Each function calls two others, so that facts travel through the whole program."""
    count = files * FUNCTIONS_IN_A_FILE
    for file in range(files):
        parts = [HEAD]
        for number in range(file * FUNCTIONS_IN_A_FILE, (file + 1) * FUNCTIONS_IN_A_FILE):
            callees = [callee for callee in (2 * number + 1, 2 * number + 2) if callee < count]
            parts += [f"double step_{it}(struct grid *, const double *, int);" for it in callees]
            calls = " + ".join(f"step_{it}(grid, rows, n)" for it in callees) or "sum"
            parts.append(FUNCTION.format(name=number, number=number + 1, calls=calls))
        (folder / f"{file}.c").write_text("\n".join(parts) + (MAIN if file == 0 else ""))
    entries = [{"directory": ".", "file": f"{it}.c", "command": f"cc -c {it}.c"} for it in range(files)]
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    return folder / "compile_commands.json"


def parse(unit: Unit) -> None:
    flags = unit.arguments[2 if unit.arguments[0].endswith("ccache") else 1 :]
    subprocess.run(
        ["clang-19", "-fsyntax-only", "-w", *flags], cwd=unit.directory, capture_output=True, check=False
    )


def measure(tool: Path, database: Path) -> tuple[float, float]:
    """Prints a row, and gives the seconds and the MiB of `analyze`."""
    units = [read_entry(entry, database.parent) for entry in json.loads(database.read_text())]
    lines = sum(
        len(file.read_bytes().splitlines()) for file in {unit.directory / unit.file for unit in units}
    )
    start = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(parse, units))
    parsed = time.perf_counter()
    with subprocess.Popen([tool, "analyze", "-p", database], stdout=subprocess.DEVNULL) as child:
        memory = os.wait4(child.pid, 0)[2].ru_maxrss / 1024
    clang, ours = parsed - start, time.perf_counter() - parsed
    print(
        f"{lines:>8} lines: Clang {clang:.1f} s, analyze {ours:.1f} s ({ours / clang:.2f} times), {memory:.0f} MiB"
    )
    return ours, memory


def main() -> None:
    options = parser(__doc__)
    options.add_argument("databases", nargs="*", type=lambda path: Path(path).resolve())
    options.add_argument("--files", type=int, default=18, help="of the smaller generated program")
    args = options.parse_args()
    for database in args.databases:
        measure(args.bin, database)
    if not args.databases:
        with TemporaryDirectory() as first, TemporaryDirectory() as second:
            small = measure(args.bin, generate(Path(first), args.files))
            large = measure(args.bin, generate(Path(second), 10 * args.files))
        print(
            f"at ten times the lines: {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.1f} times the memory"
        )


if __name__ == "__main__":
    main()
