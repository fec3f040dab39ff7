"""The sampler's peak memory as a run grows longer."""

from harness import STACKPAUSE, Process, build
from measuring import cost_of, print_header, print_row

TARGETS = {"4 phases in 2 threads": ["sampling/phases.c"],
           "Thousands of new threads a second": ["safety/awkward.c", "churn"]}
PAUSES = (1000, 10000, 100000)


def main() -> None:
    print_header("Target", *(f"MB after {pauses:,} pauses" for pauses in PAUSES))
    for title, (source, *arguments) in TARGETS.items():
        with Process(build(source), *arguments) as target:
            costs = [cost_of(STACKPAUSE, "-p", target.pid, "-n", pauses, "-i", "200us")
                     for pauses in PAUSES]
        print_row([title, *(f"{cost.resident_mb:.1f}" for cost in costs)])
