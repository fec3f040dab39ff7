"""Naming 200 pauses in a program with over 100 MB of DWARF, against one backtrace by gdb."""

from pathlib import Path
from typing import Sequence

from harness import STACKPAUSE, Process, build
from measuring import ROUNDS, cost_of, installed, print_header, print_row, spread
from naming_support import sections
from peers import GDB

DWARF_MB = 120
SAMPLE = (STACKPAUSE, "-n", 200, "-i", "1ms", "-f", "folded", "-p")


def debug_info_mb(program: Path) -> float:
    return sections(program)[".debug_info"][2] / 1e6


def build_big_program(compiler: str) -> Path:
    unit = build("stacks/big_unit.cpp", "-c", compiler=compiler)
    return build("stacks/big_main.c", *[unit] * round(DWARF_MB / debug_info_mb(unit)), "-lstdc++")


def main() -> None:
    tools: dict[str, Sequence[object]] = {"stackpause -n 200 -i 1ms": SAMPLE}
    if installed(["gdb"]):
        tools["gdb, once"] = GDB
    compilers = installed(["g++", "clang++"])
    print_header("Program", "Tool", "Seconds", "CPU seconds", "Peak MB")
    for compiler in compilers:
        program = build_big_program(compiler)
        with Process(program) as target:
            for title, command in tools.items():
                costs = [cost_of(*command, target.pid) for _ in range(ROUNDS)]
                assert "std::function" in costs[0].output, f"{title} named no inlined frame"
                print_row([f"{compiler}, {debug_info_mb(program):.0f} MB of .debug_info", title,
                           spread(cost.wall_seconds for cost in costs),
                           spread(cost.cpu_seconds for cost in costs),
                           spread(cost.resident_mb for cost in costs)])
        program.unlink()
