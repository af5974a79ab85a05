"""Folders of C and C++ projects, as the benchmark scripts build, tune and run them."""

from __future__ import annotations

import argparse
import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
COMPILERS = {".c": "gcc", ".cpp": "g++"}
DIRECTIVE = re.compile(rb"^[ \t]*#[ \t]*pragma[ \t]+omp\b(?:.*\\\r?\n)*.*\n", re.MULTILINE)


class Failed(Exception):
    """A project could not be built, tuned or run."""


def call(command: Sequence[str | Path], folder: Path) -> bytes:
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise Failed(
            f"{command[0]} exited with {done.returncode}: {done.stderr[-500:].decode(errors='replace')}"
        )
    return done.stdout


@dataclass
class Unit:
    directory: Path
    file: str
    arguments: list[str]


@dataclass
class Project:
    """A scratch copy of a project. `settings` is its benchmark.json."""

    name: str
    root: Path
    units: list[Unit]
    settings: dict[str, Any]

    @property
    def run(self) -> str:
        return str(self.settings.get("run", "{exe}"))

    def build(self, name: str, flags: Sequence[str] = (), clang: bool = False) -> Path:
        objects, linker = [], self.units[0].arguments[0]
        for number, unit in enumerate(self.units):
            compiler = unit.arguments[0]
            if clang:
                compiler = "clang++-19" if "++" in compiler else "clang-19"
            objects.append(self.root.parent / f"{name}{number}.o")
            call([compiler, *unit.arguments[1:], *flags, "-c", "-o", objects[-1]], unit.directory)
            linker = compiler if number == 0 or "++" in compiler else linker
        program = self.root.parent / name
        call(
            [linker, *objects, *flags, *self.settings.get("link_flags", []), "-lm", "-o", program], self.root
        )
        return program

    def remove_directives(self) -> None:
        for file in self.root.rglob("*"):
            if file.suffix in (*COMPILERS, ".h", ".hpp"):
                file.write_bytes(DIRECTIVE.sub(b"", file.read_bytes()))

    def tune(self, tool: Path, options: Sequence[str]) -> dict[str, Any]:
        """Gives the report's `tuning`, and leaves the patch in pragmatist.out."""
        smaller = self.settings.get("tune_flags", [])
        entries = [
            {"directory": str(unit.directory), "file": unit.file, "arguments": unit.arguments + smaller}
            for unit in self.units
        ]
        database = self.root.parent / "compile_commands.json"
        database.write_text(json.dumps(entries))
        given = {
            "--run": self.settings.get("tune_run", self.run),
            "--link-flags": shlex.join(self.settings.get("link_flags", [])),
            "--metric": self.settings.get("metric"),
            "--ignore-output": self.settings.get("ignore_output"),
        }
        words = [f"{flag}={value}" for flag, value in given.items() if value]
        report = call([tool, "tune", "-p", database, "--format", "json", *words, *options], self.root)
        return dict(json.loads(report)["tuning"])


def read_units(original: Path, copy: Path) -> list[Unit]:
    for database in (original / "compile_commands.json", original / "build/compile_commands.json"):
        if database.exists():
            entries = json.loads(database.read_text().replace(str(original), str(copy)))
            return [read_entry(entry, copy) for entry in entries]
    sources = sorted(file.name for file in original.iterdir() if file.suffix in COMPILERS)
    return [Unit(copy, name, [COMPILERS[Path(name).suffix], "-O3", name]) for name in sources]


def read_entry(entry: dict[str, Any], root: Path) -> Unit:
    arguments = list(entry.get("arguments") or shlex.split(entry["command"]))
    if "-o" in arguments:
        del arguments[arguments.index("-o") : arguments.index("-o") + 2]
    return Unit(root / entry["directory"], entry["file"], arguments)


def projects(folder: Path, only: str) -> Iterator[Project]:
    for original in sorted(folder.resolve().iterdir()):
        if original.is_dir() and re.search(only, original.name):
            with TemporaryDirectory() as scratch:
                copy = Path(shutil.copytree(original, Path(scratch) / "project"))
                settings = original / "benchmark.json"
                given = json.loads(settings.read_text()) if settings.exists() else {}
                if units := read_units(original, copy):
                    yield Project(original.name, copy, units, given)


def parser(description: str | None) -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(description=description)
    common.add_argument(
        "--bin", type=lambda path: Path(path).resolve(), default=REPOSITORY / "target/release/pragmatist"
    )
    common.add_argument("--only", default="", metavar="REGEX", help="the projects to take, by name")
    return common
