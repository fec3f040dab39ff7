"""Shares that stackpause shows, beside the truth. Tests and scripts/calibrate use both."""

import contextlib
import subprocess
import time
from pathlib import Path

import servers
from harness import (WITHOUT_PERF, Process, build, children_of, folded_samples, folded_share,
                     gained, profile, stackpause, thread_files, wait_until)

PLAIN_USER = ("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups")


def percentages(amounts):
    return {name: 100 * amount / sum(amounts.values()) for name, amount in amounts.items()}


def runnable_ns(tids):
    """The kernel's figure, with the time at which it was read."""
    counters = [Path(f"/proc/{tid}/schedstat").read_text().split() for tid in tids]
    return {"runnable": sum(int(cpu) + int(queued) for cpu, queued, _ in counters),
            "all": len(tids) * time.monotonic_ns()}


def running(pid, tids, *options, under=WITHOUT_PERF):
    """The kernel's percentage for those threads, and the result."""
    before = runnable_ns(tids)
    result = profile("-p", pid, "--children", "--idle", *(f"--thread={tid}" for tid in tids),
                     *options, under=under)
    truth = gained(before, runnable_ns(tids))
    return 100 * truth["runnable"] / truth["all"], result


def line(target, clock, function, *options, under=WITHOUT_PERF):
    """The percentage of the subjects' time in a function: by the target's own clock, and shown."""
    before = target.ask()
    folded = stackpause("-p", target.pid, "-f", "folded", "--idle", *options, under=under).stdout
    truth = gained(before, target.ask())
    if "now" in truth:  # the work may be in other threads, but main is there throughout
        return (100 * truth[clock] / truth["now"],
                100 * folded_samples(folded, function) / folded_samples(folded, "main"))
    subjects = "\n".join(row for row in folded.splitlines() if row.startswith("subject;"))
    return percentages(truth)[clock], 100 * folded_share(subjects, function)


@contextlib.contextmanager
def subjects(source, *arguments):
    """These three give a pid, and the threads that count."""
    with Process(build(f"sampling/{source}"), *arguments) as target:
        yield target.pid, [tid for tid, name in target.threads("comm").items()
                           if name == "subject\n"]


@contextlib.contextmanager
def redis(clients):
    with (servers.redis() as server,
          Process(*server.benchmark, "-c", clients, "-n", 10**9, "incr", "key", ready=False,
                  stdout=subprocess.DEVNULL)):
        server.await_load()
        yield server.pid, [server.pid]


@contextlib.contextmanager
def postgresql(clients):
    def backends():
        return [child for child in children_of(server.pid)
                if "[local]" in thread_files(child, "cmdline").get(child, "")]
    with (servers.postgresql() as server,
          Process(*server.pgbench, "-nS", "-c", clients, "-T", 3600, ready=False,
                  stdout=subprocess.DEVNULL)):
        wait_until(lambda: len(backends()) == clients, "every client has connected")
        yield server.pid, backends()


FAST_TARGETS = {
    "redis, one client": lambda: redis(1),
    "redis, 8 clients": lambda: redis(8),
    "PostgreSQL, 8 clients": lambda: postgresql(8),
    "Two threads that pass a byte": lambda: subjects("exchange.c"),
    "30 µs of work between short sleeps": lambda: subjects("brief_work.c", 30),
}
