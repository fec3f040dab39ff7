"""What benchmarks share: the cost of a command, and tables of medians with their ranges."""

import contextlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from typing import Iterable, Iterator, Sequence

import pytest

from harness import words


@dataclass
class Cost:
    cpu_seconds: float
    wall_seconds: float
    resident_mb: float
    output: str


# Each round runs every tool once, so that a change in the machine's speed reaches them all.
ROUNDS = int(os.environ.get("ROUNDS", 3))


def installed(programs: Iterable[str]) -> list[str]:
    """Names the others. A part of a program is written "program:part"."""
    found = []
    for program in programs:
        if shutil.which(program.split(":")[0]):
            found.append(program)
        else:
            print(f"{program} is not installed, and is skipped.\n")
    return found


@contextlib.contextmanager
def unless_missing(title: str) -> Iterator[None]:
    try:
        yield
    except pytest.skip.Exception as reason:
        print_row([title, f"skipped: {reason}"])


def cost_of(*command: object) -> Cost:
    """Counts the command's descendants too."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as peak:
        began = time.monotonic()
        # Through time(1), since a child of this large process would start with its peak memory.
        process = subprocess.Popen(words(["time", "-qf", "%M", "-o", peak.name, *command]),
                                   stdin=subprocess.DEVNULL, stdout=output,
                                   stderr=subprocess.DEVNULL)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - began
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, words(command))
        output.seek(0)
        return Cost(usage.ru_utime + usage.ru_stime, wall, int(peak.read()) / 1024,
                    output.read().decode(errors="replace"))


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 9.95 else f"{value:.2g}"


def spread(values: Iterable[float], unit: str = "") -> str:
    ordered = sorted(values)
    middle = statistics.median(ordered)
    return f"{figure(middle)}{unit} ({figure(ordered[0])} to {figure(ordered[-1])})"


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def print_header(*titles: str) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")
