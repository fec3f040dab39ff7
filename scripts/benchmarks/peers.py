"""Other samplers, each run so that it takes as many samples as it needs to show its cost."""

import functools
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Sequence

from harness import BUILD, REPOSITORY, Process, wait_until
from loads import RUNTIMES
from measuring import cost_of

# Perf and py-spy stay attached, so their start is spread over this many samples, 10 ms apart.
SAMPLES = 300
RELEASE, RELEASE_COMMIT = "0.1.0", "905a284"


@functools.cache
def release() -> Path:
    """Builds the first release from the repository's history, once."""
    folder = BUILD / f"release-{RELEASE}"
    if not (folder / "Makefile").exists():
        folder.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "-C", REPOSITORY, "archive", RELEASE_COMMIT])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    subprocess.run(["make", "-sj2", "-C", folder], stdout=subprocess.DEVNULL, check=True)
    return folder / "build/stackpause"


def one_shot(*command: str) -> Callable[[Sequence[int]], float]:
    return lambda pids: sum(cost_of(*command, pid).cpu_seconds for pid in pids)


def eu_stack(pids: Sequence[int]) -> float:
    return sorted(one_shot("eu-stack", "-q", "-n", "0", "-p")(pids) for _ in range(5))[2]


def perf(pids: Sequence[int]) -> float:
    """It sees running threads only, and the kernel charges their copying to the target."""
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/perf.data"
        record = cost_of("perf", "record", "-N", "-F", 100, "--call-graph", "dwarf", "-o", data,
                         "-p", ",".join(map(str, pids)), "--", "sleep", SAMPLES / 100)
        script = cost_of("perf", "script", "--no-inline", "-i", data)
    return (record.cpu_seconds + script.cpu_seconds) / SAMPLES


def py_spy(pids: Sequence[int]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        output = cost_of("py-spy", "record", "--native", "--idle", "-r", 100, "-f", "raw",
                         "-d", SAMPLES // 100, "-t", "-o", f"{folder}/out", "-p", pids[0])
        # It falls behind, so its samples are counted.
        with open(f"{folder}/out") as rows:
            taken = sum(int(row.rsplit(" ", 1)[1]) for row in rows if "MainThread" in row)
    return output.cpu_seconds / taken


def austin(pids: Sequence[int]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        output = cost_of("austin", "-i", "10ms", "-x", SAMPLES // 100, "-o", f"{folder}/out",
                         "-p", pids[0])
        # It writes a line for each thread, and the main thread's has the module.
        taken = Path(f"{folder}/out").read_bytes().count(b":<module>:")
    return output.cpu_seconds / taken


def goroutine_profile(_: Sequence[int]) -> float:
    """Only the program itself can call it, so a second one like it times the call."""
    with Process(*RUNTIMES["go"]()) as target:
        target.ask("profile")
        totals = wait_until(lambda: (now := target.ask())["profiles"] >= 10 and now, "it has run")
    return float(totals["profile_ns"] / totals["profiles"] / 1e9)


GDB = ("gdb", "-q", "-nx", "-batch", "-ex", "thread apply all bt", "-p")

# Each gives the CPU seconds of one sample of every process.
CPU_PER_SAMPLE: dict[str, Callable[[Sequence[int]], float]] = {
    "eu-stack": eu_stack,
    "gdb": one_shot(*GDB),
    "pt-pmp": one_shot("pt-pmp", "-p"),
    "jstack": one_shot("jstack"),
    "go:GoroutineProfile": goroutine_profile,
    "perf": perf,
    "py-spy": py_spy,
    "austin": austin,
}
