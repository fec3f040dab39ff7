"""CPU per pause, start and names included, and how many times as much each peer takes.

ONLY=TEXT keeps the rows with that in their titles, and PEERS="eu-stack perf" those columns.
"""

import contextlib
import json
import os
from collections import defaultdict
from typing import Callable, ContextManager, Iterator, NamedTuple, Sequence

from harness import STACKPAUSE, Process, build
from loads import under_load
from measuring import (ROUNDS, cost_of, figure, installed, print_header, print_row, spread,
                       unless_missing)
from peers import CPU_PER_SAMPLE, RELEASE, release

PAUSES = 1000


@contextlib.contextmanager
def crowd(spinners: int, sleepers: int, depth: int = 30, wakers: int = 0, turn_ms: int = 0,
          idle_copies: int = 0) -> Iterator[list[int]]:
    program = build("sampling/crowd.c")
    with contextlib.ExitStack() as stack:
        target = stack.enter_context(Process(program, spinners, sleepers, depth, wakers, turn_ms))
        target.await_sleepers(sleepers + 1)
        yield [target.pid] + [stack.enter_context(Process(program, 0, 1)).pid
                              for _ in range(idle_copies)]


@contextlib.contextmanager
def loaded(name: str) -> Iterator[list[int]]:
    with under_load(name, clients=8) as server:
        yield [server.pid, *map(int, " ".join(server.threads("children").values()).split())]


class Workload(NamedTuple):
    title: str
    start: Callable[[], ContextManager[list[int]]]
    peers: Sequence[str] = ("eu-stack", "gdb", "pt-pmp", "perf")


# gdb takes minutes for one sample of the largest.
QUICK = ("eu-stack", "perf")
WORKLOADS = [
    Workload("1 running", lambda: crowd(1, 0)),
    Workload("1 running, 100 asleep", lambda: crowd(1, 100)),
    Workload("1 running, 1,000 asleep", lambda: crowd(1, 1000)),
    Workload("1 running, 10,000 asleep", lambda: crowd(1, 10000), ["eu-stack"]),
    Workload("1,000 asleep, another waking every 300 ms", lambda: crowd(0, 1000, turn_ms=300),
             QUICK),
    Workload("100 that wake every 2 to 6 ms", lambda: crowd(0, 0, wakers=100)),
    Workload("2 spinners per core", lambda: crowd(2 * len(os.sched_getaffinity(0)), 0)),
    Workload("1 running, 10 asleep, 1,000 deep", lambda: crowd(1, 10, depth=1000)),
    Workload("100 processes, 1 running", lambda: crowd(1, 1, idle_copies=99), QUICK),
    Workload("Python, 1 running, 100 asleep", lambda: loaded("python"),
             ["eu-stack", "py-spy", "austin"]),
    Workload("Java, 1 running, 200 parked", lambda: loaded("java"), ["jstack"]),
    Workload("Go, 100,000 goroutines, 1,000 of them busy", lambda: loaded("go"),
             ["go:GoroutineProfile"]),
    Workload("redis, 8 clients", lambda: loaded("redis")),
    Workload("PostgreSQL, 8 clients", lambda: loaded("postgresql"), QUICK),
    Workload("MariaDB, 8 clients", lambda: loaded("mariadb")),
]


def measure(workload: Workload, peers: list[str]) -> list[str]:
    results: dict[str, list[float]] = defaultdict(list)
    with workload.start() as pids:
        for _ in range(ROUNDS):
            ours = cost_of(STACKPAUSE, "-p", *pids, "-n", PAUSES, "-f", "json")
            results["us"].append(ours.cpu_seconds / PAUSES * 1e6)
            results["rate"].append(PAUSES / json.loads(ours.output)["wall_seconds"])
            results["mb"].append(ours.resident_mb)
            old = cost_of(release(), "-p", *pids, "-n", PAUSES, "-f", "json")
            results[RELEASE].append(old.cpu_seconds / ours.cpu_seconds)
            for peer in set(peers) & set(workload.peers):
                results[peer].append(CPU_PER_SAMPLE[peer](pids) * PAUSES / ours.cpu_seconds)
    return [workload.title, spread(results["us"]), figure(min(results["rate"])),
            figure(max(results["mb"])),
            *(spread(results[peer], "×") if results[peer] else "" for peer in [RELEASE, *peers])]


def main() -> None:
    peers = installed(os.environ.get("PEERS", " ".join(CPU_PER_SAMPLE)).split())
    print_header("Target", "µs per pause", "Pauses a second", "MB", RELEASE, *peers)
    for workload in WORKLOADS:
        if os.environ.get("ONLY", "") in workload.title:
            with unless_missing(workload.title):
                print_row(measure(workload, peers))
