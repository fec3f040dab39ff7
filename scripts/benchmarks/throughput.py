"""The throughput that servers lose to sampling at the default rate, and under a limit.

Sampling is switched on and off under a steady load, so that the machine's drift cancels."""

import math
import os
import random
import signal
import statistics
import time
from typing import Any

from harness import STACKPAUSE, Process
from loads import RUNTIMES, under_load
from measuring import ROUNDS, print_header, print_row, unless_missing

WINDOW_SECONDS = 0.1
PAIRS = 120 * ROUNDS


def rate(server: Any) -> float:
    began, before = time.monotonic(), server.work_done()
    time.sleep(WINDOW_SECONDS)
    return (server.work_done() - before) / (time.monotonic() - began)


def loss(name: str, clients: int, cores: set[int], *options: str) -> str:
    with (under_load(name, clients, cores) as server,
          Process(STACKPAUSE, "-p", server.pid, "-c", "-d", "1h", *options,
                  ready=False) as sampler):
        sampler.await_sampling()
        time.sleep(2)  # Symbols are loaded once, and scripts/bench cost counts that.
        is_on, pairs = True, []
        for _ in range(PAIRS):
            rates = {}
            for wanted in random.sample([True, False], 2):
                if wanted != is_on:
                    sampler.send_signal(signal.SIGUSR1)
                is_on = wanted
                rates[wanted] = rate(server)
            pairs.append((rates[False], rates[True]))
    alone = statistics.mean(off for off, _ in pairs)
    losses = [100 * (off - on) / alone for off, on in pairs]
    margin = 1.96 * statistics.stdev(losses) / math.sqrt(PAIRS)
    return f"{statistics.mean(losses):.1f}% ±{margin:.1f} of {alone:,.0f}/s"


def main() -> None:
    cores = os.sched_getaffinity(0)
    print_header("Target", "Loss with one core left free", "With every core full",
                 "The same, with `--overhead 1%`")
    for name in ("redis", "postgresql", "mariadb", *RUNTIMES):
        if os.environ.get("ONLY", "") in name:
            with unless_missing(name):
                fewer = cores - {max(cores)} or cores
                print_row([name, loss(name, 8, fewer), loss(name, 8, cores),
                           loss(name, 8, cores, "--overhead", "1%")])
