"""Servers under a steady load that waits for no disk, with a count of the work done so far."""

import contextlib
import os
import subprocess
import sys
from typing import Any, Callable, Iterator, Optional

import servers
from harness import TARGETS, Process, build_go, need, wait_until

# Programs that make their own load, and answer with its "rounds".
RUNTIMES: dict[str, Callable[[], list[object]]] = {
    "python": lambda: [sys.executable, "-B", TARGETS / "python/crowd.py"],
    "java": lambda: [need("java"), TARGETS / "java/Crowd.java"],
    "go": lambda: [build_go("go/scenes.go"), "crowd", 99000, 1000, 1],
}


@contextlib.contextmanager
def under_load(name: str, clients: int, cores: Optional[set[int]] = None) -> Iterator[Any]:
    """The server and its clients keep to `cores`."""
    own_cores = os.sched_getaffinity(0)
    with contextlib.ExitStack() as stack:
        stack.callback(os.sched_setaffinity, 0, own_cores)
        os.sched_setaffinity(0, cores or own_cores)
        if name in RUNTIMES:
            server: Any = stack.enter_context(Process(*RUNTIMES[name]()))
            server.work_done = lambda: server.ask()["rounds"]
            os.sched_setaffinity(0, own_cores)
            yield server
            return
        if name == "redis":
            server = stack.enter_context(servers.redis())
            load = [*server.benchmark, "-c", clients, "-n", 2 * 10**9, "incr", "done"]
            console = ["redis-cli", "-s", server.benchmark[-1]]
            question = "incr done"
        elif name == "postgresql":
            server = stack.enter_context(servers.postgresql("-F", scale=10))
            load = [*server.pgbench, "-n", "-c", clients, "-T", 86400]
            console = server.psql
            question = "select txid_current();"
        else:
            server = stack.enter_context(
                servers.mariadb("--innodb-flush-log-at-trx-commit=0", rows=100000))
            load = [*server.sysbench, f"--threads={clients}", "--time=0", "oltp_read_write", "run"]
            console = [*server.sql[:-1], "--unbuffered"]
            question = ("select variable_value from information_schema.global_status "
                        "where variable_name = 'com_commit';")
        stack.enter_context(Process(*load, ready=False, stdout=subprocess.DEVNULL))
        counter = stack.enter_context(Process(*console, ready=False))
        server.work_done = lambda: counter.ask(question)
        wait_until(lambda: abs(server.work_done() - server.work_done()) > 1, "the load has begun")
        os.sched_setaffinity(0, own_cores)
        yield server
