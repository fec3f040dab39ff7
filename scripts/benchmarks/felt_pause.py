"""The gap that a running thread measures in its own running, beside 1,000 sleepers."""

import os
import statistics

from harness import STACKPAUSE, Process, build, run
from measuring import ROUNDS, installed, print_header, print_row, spread
from peers import GDB, RELEASE, release


def main() -> None:
    # Apart, so that a tool's use of the target's core is not taken for its stop.
    *others, own = map(str, sorted(os.sched_getaffinity(0)))
    tools = {"stackpause": ((STACKPAUSE, "-n", 300, "-p"), 1, 300),
             RELEASE: ((release(), "-n", 300, "-p"), 1, 300),
             "eu-stack": (("eu-stack", "-q", "-p"), 20, 1),
             "gdb": (GDB, 1, 1)}
    names = ["stackpause", RELEASE, *installed(["eu-stack", "gdb"])]
    gaps: dict[str, list[float]] = {name: [] for name in names}
    woken = dict.fromkeys(names, 0.0)
    with Process("taskset", "-c", own, build("sampling/crowd.c"), 1, 1000) as target:
        for _ in range(ROUNDS):
            for name in names:
                command, runs, stops = tools[name]
                target.await_sleepers(1001)
                before = target.ask()
                for _ in range(runs):
                    run("taskset", "-c", ",".join(others) or own, *command, target.pid)
                after = target.ask()
                gaps[name].append(statistics.median(sorted(after["gaps_us"])[-runs * stops:]))
                woken[name] = (after["woken"] - before["woken"]) / runs / stops
    print_header("Tool", "Median gap, µs", "Times ours", "Sleepers woken per sample")
    for name in names:
        ratios = [theirs / ours for theirs, ours in zip(gaps[name], gaps["stackpause"])]
        print_row([name, spread(gaps[name]), spread(ratios, "×"), f"{woken[name]:,.0f}"])
