"""Each dimension at its usual size and at ten times that. ONLY=TEXT keeps the rows with that."""

import functools
import json
import os
import random
from pathlib import Path
from typing import Callable, NamedTuple

from harness import BUILD, STACKPAUSE, Process, build, run, scratch_folder
from measuring import Cost, cost_of, figure, print_header, print_row

PAUSES = 200


def sample(source: str, *arguments: object) -> Cost:
    with Process(build(source), *arguments) as target:
        return cost_of(STACKPAUSE, "-p", target.pid, "-c", "-n", PAUSES, "-f", "json")


def many(thing: str) -> Callable[[int], Cost]:
    return lambda count: sample("sampling/many.c", thing, count)


def dump_views(count: int) -> Cost:
    with Process(build("sampling/many.c"), "views", count) as target:
        return cost_of(STACKPAUSE, "dump", "-p", target.pid)


@functools.cache
def invent(sites: int, depth: int, seed: int = 0) -> Path:
    """A recording of one thread, which sleeps at each of that many lines of one function."""
    chance = random.Random(seed)
    records: list[dict[str, object]] = [
        {"format": "stackpause", "version": 1},
        {"type": "run", "id": 1, "command": "server", "host": f"host{seed}", "rank": -1,
         "started_at": "2020-01-01T00:00:00Z", "interval_ns": 10**7, "freeze": "running"},
        {"type": "module", "id": 1, "name": "server"},
        {"type": "process", "id": 1, "run": 1, "pid": 7, "command": "server"},
        {"type": "thread", "id": 1, "process": 1, "tid": 7, "name": "server"},
        *({"type": "frame", "id": number, "module": 1, "function": f"step_{number}"}
          for number in range(1, 100))]
    for site in range(1, sites + 1):
        records.append({"type": "frame", "id": 99 + site, "module": 1, "function": "dispatch",
                        "file": "server.c", "line": site + seed * sites // 2})
        for level in range(1, depth + 1):
            stack = (site - 1) * depth + level
            records.append({"type": "stack", "id": stack, "parent": stack - 1 if level > 1 else 0,
                            "frame": 99 + site if level == depth else chance.randint(1, 99)})
        records += [{"type": "sample", "id": site, "class": "sleep", "kind": "timer", "state": "S",
                     "stack": stack, "site": stack},
                    {"type": "pause", "time_ns": site * 10**7, "weight_ns": 10**7,
                     "changes": [[1, site]]}]
    records.append({"type": "end", "pauses": sites})
    path = scratch_folder() / "run.sp"
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@functools.cache
def record_minutes(minutes: int) -> Path:
    path = scratch_folder() / "long.sp"
    with path.open("wb") as file:
        run(BUILD / "tools/long_recording", minutes * 6000, stdout=file)
    return path


def report(make: Callable[[int], Path], *options: str) -> Callable[[int], Cost]:
    return lambda size: cost_of(STACKPAUSE, "report", make(size), *options)


class Dimension(NamedTuple):
    title: str
    size: int
    measure: Callable[[int], Cost]
    is_sampled: bool = False


DIMENSIONS = [
    Dimension("Threads", 1000, lambda count: sample("sampling/crowd.c", 1, count), True),
    Dimension("Threads without guard pages", 2000, many("unguarded"), True),
    Dimension("Processes that wait on pipes", 200, many("processes"), True),
    Dimension("Descriptors", 1000, many("descriptors"), True),
    Dimension("Mappings, with new code every 5 ms", 6000, many("mappings"), True),
    Dimension("Depth", 300, lambda depth: sample("sampling/crowd.c", 1, 10, depth), True),
    Dimension("Views of one memfd, `dump`", 2000, dump_views),
    Dimension("Distinct stacks, `--by tree`", 300,
              report(lambda count: invent(count, 100), "--by", "tree")),
    Dimension("Distinct stacks, `--by tree -f json`", 300,
              report(lambda count: invent(count, 100), "--by", "tree", "-f", "json")),
    Dimension("Minutes, `--by time`", 6, report(record_minutes, "--by", "time")),
    Dimension("Minutes, `--by time -f json`", 6,
              report(record_minutes, "--by", "time", "-f", "json")),
    Dimension("Recordings", 200, lambda count: cost_of(
        STACKPAUSE, "report", *(invent(20, 3, seed) for seed in range(count)))),
    Dimension("Sites in one function, `diff`", 2000, lambda count: cost_of(
        STACKPAUSE, "diff", invent(count, 2), invent(count, 2, seed=1))),
]


def main() -> None:
    print_header("Dimension", "Size", "CPU, ms", "Times", "MB", "Pauses a second")
    for each in DIMENSIONS:
        if os.environ.get("ONLY", "") not in each.title:
            continue
        sizes = (each.size, 10 * each.size)
        costs = [each.measure(size) for size in sizes]
        spent = [1000 * cost.cpu_seconds / (PAUSES if each.is_sampled else 1) for cost in costs]
        rates = [PAUSES / json.loads(cost.output)["wall_seconds"] for cost in costs
                 if each.is_sampled]
        print_row([each.title, " → ".join(map(figure, sizes)),
                   " → ".join(map(figure, spent)) + (" a pause" if each.is_sampled else ""),
                   figure(spent[1] / spent[0]),
                   " → ".join(figure(cost.resident_mb) for cost in costs),
                   " → ".join(map(figure, rates))])
