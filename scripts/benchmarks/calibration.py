"""Reported shares against the target's own clocks. scripts/calibrate runs this."""

import os
from typing import Sequence

from harness import (WITHOUT_PERF, Process, build, folded_samples, folded_share, gained, profile,
                     stackpause)
from measuring import print_header, print_row

PAUSES = 1000
CORES = sorted(os.sched_getaffinity(0))
ONE_CORE = ("taskset", "-c", CORES[0])
OTHER_CORE = ("taskset", "-c", CORES[-1])


def percentages(amounts: dict[str, int]) -> dict[str, float]:
    return {name: 100 * amount / sum(amounts.values()) for name, amount in amounts.items()}


def print_errors(title: str, truth: dict[str, float], shown: dict[str, float]) -> None:
    worst = max(abs(shown[name] - truth[name]) for name in shown)
    print_row([title, ", ".join(f"{name} {truth[name]:.1f} → {shown[name]:.1f}" for name in shown),
               f"{worst:.1f}"])


def phases(title: str, *arguments: int, under: Sequence[object] = (), rivals: int = 0,
           apart: bool = False) -> None:
    with (Process(*under, build("sampling/phases.c"), *arguments) as target,
          Process(build("sampling/crowd.c"), rivals)):
        before = target.ask()
        result = profile("-p", target.pid, "-t", "subject", "-n", PAUSES,
                         under=(*(OTHER_CORE if apart else under), *WITHOUT_PERF))
        truth = percentages(gained(before, target.ask()))
    print_errors(title, truth, {name: result["classes"][name]["percent"] for name in truth})


def calls(title: str, threads: int, *options: str, under: Sequence[object] = WITHOUT_PERF) -> None:
    with Process(build("sampling/cheap_calls.c"), threads) as target:
        before = target.ask()
        folded = stackpause("-p", target.pid, "-t", "subject", "-n", PAUSES, "-f", "folded",
                            *options, under=under).stdout
        truth = percentages(gained(before, target.ask()))
    print_errors(title, truth, {"call": 100 * folded_share(folded, "cheap_call")})


def brief_work(title: str, *arguments: int, options: Sequence[str] = (),
               under: Sequence[object] = WITHOUT_PERF) -> None:
    with Process(*ONE_CORE, build("sampling/brief_work.c"), *arguments) as target:
        before = target.ask()
        folded = stackpause("-p", target.pid, "-n", PAUSES, "-f", "folded", *options,
                            under=(*OTHER_CORE, *under)).stdout
        truth = gained(before, target.ask())
    print_errors(title, {"work": 100 * truth["work"] / truth["now"]},
                 {"work": 100 * folded_samples(folded, "piece_of_work") / PAUSES})


def intervals(runs: int = 100) -> None:
    held: dict[str, int] = {}
    with Process(build("sampling/phases.c")) as target:
        for _ in range(runs):
            before = target.ask()
            result = profile("-p", target.pid, "-t", "subject", under=WITHOUT_PERF)
            for name, truth in percentages(gained(before, target.ask())).items():
                shown = result["classes"][name]
                held[name] = held.get(name, 0) + (shown["low"] <= truth <= shown["high"])
    print(f"\nOf {runs} runs of 200 pauses, the 95% interval held the truth in: "
          + ", ".join(f"{name} {count}" for name, count in held.items()))


def calibrate() -> None:
    print_header("Target", "True → shown, %", "Worst error, points")
    phases("Phases of 1 to 3 ms")
    phases("Locked to a 10 ms beat", 1000, 1)
    phases("Waits of about 50 µs", 25)
    phases("The same, with a core for the sampler alone", 25, under=ONE_CORE, apart=True)
    phases("Sharing its one core with the sampler", under=ONE_CORE)
    phases("Beside a spinner for each core", rivals=len(CORES))
    calls("A cheap call after each 10 µs of work", 1)
    calls("The same on every core at once", len(CORES))
    calls("The same, with perf and `--freeze none`", len(CORES), "--freeze", "none", under=())
    brief_work("20 µs of work between waits of 80 µs", 20)
    brief_work("The same, with perf and `--freeze none`", 20, options=("--freeze", "none"),
               under=())
    brief_work("A new thread for each 200 µs of work", 200, 1)
    brief_work("A new thread for each 5 ms of work", 5000, 1)
    intervals()
