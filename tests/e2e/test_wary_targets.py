"""Sandboxes, self-tracers, locked memory and CPU limits: none is harmed, or held for long."""

import contextlib
import json
import os
import sys
from pathlib import Path

import pytest

from harness import (REPEATS, STACKPAUSE, WITHOUT_PERF, build, need, need_root, notes, profile,
                     run, stackpause, wait_until)

WARY = "safety/wary.c"
SLOW_REPEATS = REPEATS if REPEATS > 3 else 1
both_modes = pytest.mark.parametrize("freeze", ["running", "all"])


@both_modes
@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])
def test_a_sandbox_sees_only_its_own_calls(start, freeze, flags):
    command, options = (build(WARY, *flags), "sandbox", 600), ("-i", "200us", "--freeze", freeze)
    for _ in range(REPEATS):
        assert profile(*options, "--", *command)["quality"]["stops"] > 10
        target = start(*command, ready=False)
        stackpause("-p", target.pid, "-d", "1h", *options, under=WITHOUT_PERF)
        assert target.wait() == 0


@both_modes
def test_exec_among_busy_threads_and_children(freeze):
    for _ in range(REPEATS):
        stackpause("--freeze", freeze, "--", build(WARY), "exec", 15, timeout=30)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-fsanitize=address"]), ("gcc", ["-fsanitize=address", "-static-libasan"]),
    ("gcc", ["-fsanitize=leak"])], ids=["address", "static", "leak"])
def test_a_leak_checker_finds_no_false_leak(compiler, flags):
    program = build("safety/leak_free.c", *flags, compiler=compiler)
    script = f"for i in $(seq {20 * REPEATS}); do {program} || exit; done"
    assert "Sanitizer" not in run(*WITHOUT_PERF, STACKPAUSE, "-i", "300us", "-o", os.devnull, "--",
                                  "sh", "-c", script).stderr


@pytest.mark.parametrize("options, is_stopped", [("", False), ("detect_leaks=0", True)])
def test_a_sanitized_program_is_stopped_only_without_its_leak_check(start, options, is_stopped):
    target = start(build("safety/awkward.c", "-fsanitize=address"), "plain",
                   env={"ASAN_OPTIONS": options})
    result = profile("-p", target.pid, "-n", 20, "-i", "2ms", under=WITHOUT_PERF)
    assert (result["quality"]["stops"] > 0) == is_stopped
    assert is_stopped or "detect_leaks=0" in notes(result, "leak-check")[0]


def test_a_child_that_asks_to_be_traced_gets_its_tracer():
    stackpause("-i", "100us", "--", build(WARY), "self-trace", 100 * REPEATS)


@pytest.mark.parametrize("toolchain", ["gcc", "gcc -m32", "musl-gcc"])
def test_a_program_that_keeps_debuggers_out_runs(toolchain):
    compiler, *flags = toolchain.split()
    program = build("safety/no_debuggers.c", *flags, compiler=compiler)
    stackpause("-i", "100us", "--", "sh", "-c",
               f"for i in $(seq {50 * REPEATS}); do {program} || exit; done")


def test_a_library_that_only_offers_ptrace_does_not_keep_us_out():
    result = profile("-i", "1ms", "--", "sh", "-c", "sleep 0.5 | $0 >/dev/null",
                     build("stacks/chain.c", compiler="musl-gcc"), under=WITHOUT_PERF)
    assert any(site["function"] == "spin" for site in result["sites"])


def threads_in(result, function):
    return sum(row["threads"] for row in result["rows"] if row["function"] == function)


@both_modes
def test_no_long_hold_beside_a_lazy_page(start, freeze):
    need_root("for userfaultfd")
    for _ in range(SLOW_REPEATS):
        target = start(build(WARY), "lazy")
        result = profile("-p", target.pid, "-n", 100, "-i", "2ms", "--by", "function",
                         "--freeze", freeze, under=WITHOUT_PERF)
        assert target.ask()["longest_hold_ms"] < 50
        assert threads_in(result, "feel_holds") > 0.9 and not notes(result, "not-stopped")
        target.end()


@pytest.mark.parametrize("megabytes", [16, 256])
def test_pauses_go_on_under_the_memory_map_lock(start, megabytes):
    for _ in range(SLOW_REPEATS):
        target = start(build(WARY), "map-lock", megabytes)
        result = profile("-p", target.pid, "-d", "2s", "-t", "mapper", under=WITHOUT_PERF)
        # Over half of the 200 is usual, but how long the lock is held depends on the machine.
        assert result["pauses"] >= 70 and (result["quality"]["stop_max_us"] or 0) < 50000
        assert {site["kind"] for site in result["sites"] if site["class"] == "lock"} == {"memory"}
        assert result["classes"]["lock"]["percent"] > 30
        assert result["classes"]["other"]["percent"] < 5
        target.end()


def test_names_are_right_once_the_lock_is_free(start):
    target = start(build(WARY), "map-lock", 256)
    sampler = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "--every", "500ms", "--idle", "--by",
                    "function", "-f", "json", ready=False, bufsize=-1)
    sampler.read_line()
    target.ask("calm")
    target.await_sleepers(5)
    windows = (json.loads(sampler.read_line()) for _ in range(6))
    assert any(threads_in(window, "rest") == pytest.approx(4)
               and threads_in(window, "feel_holds") > 0.9 for window in windows)


EVENT_LOOP = """
import os, select
loop = select.epoll()
for _ in range(3000):
    loop.register(os.eventfd(0), select.EPOLLIN)
print("ready", flush=True)
while True:
    loop.poll(0.001)
"""


def test_a_large_epoll_set_is_not_listed_again_and_again(start, folder):
    """The event loop waits while the kernel lists its set."""
    target = start("prlimit", "--nofile=4000", sys.executable, "-c", EVENT_LOOP)
    run(need("strace"), "-f", "-y", "-e", "trace=pread64", "-e", "signal=none",
        "-o", folder / "log", STACKPAUSE, "-p", target.pid, "-n", 200, "-i", "2ms",
        "--freeze", "none")
    assert 1 <= (folder / "log").read_text().count("/fdinfo/") <= 3


@contextlib.contextmanager
def cpu_limit(name):
    """A fifth of a core. Gives the start of a command line that joins it."""
    need_root("to make a cgroup")
    version_1 = Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us").exists()
    group = Path("/sys/fs/cgroup/cpu" if version_1 else "/sys/fs/cgroup") / name
    try:
        group.mkdir()
    except OSError:
        pytest.skip("cannot make a cgroup here")
    try:
        (group / ("cpu.cfs_quota_us" if version_1 else "cpu.max")).write_text("20000")
        yield "sh", "-c", f'echo $$ > {group}/cgroup.procs && exec "$@"', "-"
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the group is empty")
        group.rmdir()


@pytest.mark.parametrize("is_shared", [False, True], ids=["outside", "inside"])
def test_throttled_time_is_no_freeze(start, folder, is_shared):
    with cpu_limit(folder.name) as limited, start(*limited, build("sampling/crowd.c"), 1) as target:
        result = profile("-p", target.pid, "-d", "2s", under=limited if is_shared else ())
    assert result["quality"]["stops"] > 5 and result["quality"]["stop_max_us"] < 40000
