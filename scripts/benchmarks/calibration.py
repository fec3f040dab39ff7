"""Reported shares against the target's own clocks. scripts/calibrate runs this."""

import os
from collections import Counter
from typing import Any, Sequence

import shares
from harness import WITHOUT_PERF, Process, build, gained, profile
from measuring import print_header, print_row
from shares import PLAIN_USER, percentages

PAUSES = 1000
RUNS = int(os.environ.get("RUNS", 100))
CORES = sorted(os.sched_getaffinity(0))
ONE_CORE = ("taskset", "-c", CORES[0])
OTHER_CORE = ("taskset", "-c", CORES[-1])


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


def running(title: str) -> None:
    with shares.FAST_TARGETS[title]() as (pid, tids):
        truth, result = shares.running(pid, tids, "-n", PAUSES)
    print_errors(title, {"running": truth}, {"running": result["classes"]["running"]["percent"]})


def line(title: str, command: Sequence[object], clock: str, function: str, *options: str,
         under: Sequence[object] = WITHOUT_PERF) -> None:
    user = under if under == PLAIN_USER else ()
    with Process(*user, build(f"sampling/{command[0]}"), *command[1:]) as target:
        truth, shown = shares.line(target, clock, function, "-n", PAUSES, *options, under=under)
    print_errors(title, {clock: truth}, {clock: shown})


def holds(share: dict[str, Any], truth: float) -> bool:
    return bool(share["low"] <= truth <= share["high"])


def phase_intervals(title: str, *arguments: int) -> None:
    held: Counter[str] = Counter()
    with Process(build("sampling/phases.c"), *arguments) as target:
        for _ in range(RUNS):
            before = target.ask()
            result = profile("-p", target.pid, "-t", "subject", under=WITHOUT_PERF)
            for name, truth in percentages(gained(before, target.ask())).items():
                held[name] += holds(result["classes"][name], truth)
    print_row([title, ", ".join(f"{name} {count}" for name, count in held.items())])


def running_intervals(title: str) -> None:
    with shares.FAST_TARGETS[title]() as (pid, tids):
        runs = [shares.running(pid, tids) for _ in range(RUNS)]
    held = sum(holds(result["classes"]["running"], truth) for truth, result in runs)
    print_row([title, f"running {held}"])


def errors() -> None:
    print_header("Target", "True → shown, %", "Worst error, points")
    phases("Phases of 1 to 3 ms")
    phases("Locked to a 10 ms beat", 1000, 1)
    phases("Waits of about 50 µs", 25)
    phases("The same, with a core for the sampler alone", 25, under=ONE_CORE, apart=True)
    phases("Sharing its one core with the sampler", under=ONE_CORE)
    phases("Beside a spinner for each core", rivals=len(CORES))
    for title in shares.FAST_TARGETS:
        running(title)
    call, work, none = ("call", "cheap_call"), ("work", "piece_of_work"), ("--freeze", "none")
    line("A cheap call after each 10 µs of work", ("cheap_calls.c", 1), *call)
    line("The same on every core at once", ("cheap_calls.c", len(CORES)), *call)
    line("The same, with perf and `--freeze none`", ("cheap_calls.c", len(CORES)), *call, *none,
         under=())
    line("30 µs of work between short sleeps", ("brief_work.c", 30), *work)
    line("The same, with perf and `--freeze none`", ("brief_work.c", 30), *work, *none, under=())
    line("A line that page-faults", ("kernel_work.c",), "touch", "touch")
    line("Beside kernel work, with a plain user's perf and `--freeze none`", ("kernel_work.c",),
         "compute", "compute", *none, under=PLAIN_USER)
    line("A new thread for each 200 µs of work, with perf", ("brief_work.c", 200, 1), *work,
         under=())
    line("A new thread for each 5 ms of work", ("brief_work.c", 5000, 1), *work)


def intervals() -> None:
    print_header("Target", f"Of {RUNS} runs of 200 pauses, the 95% interval held in")
    phase_intervals("Phases of 1 to 3 ms")
    phase_intervals("Waits of about 50 µs", 25)
    for title in shares.FAST_TARGETS:
        running_intervals(title)
