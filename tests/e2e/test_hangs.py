"""--fail-on deadlock and --timeout end a command that hangs, and no other."""

import json
import sys
import time
from pathlib import Path

import pytest

from harness import PATIENCE, STACKPAUSE, build, stackpause, wait_until
from waiting import await_children, flowing, settle

HANGS = "incidents/hangs.c"
DEADLOCKS = ["full_pipe", "two_pipes", "child_wants_file", "join_under_lock", "two_mutexes"]
LOOK_ALIKES = ["timed_mutex", "timed_poll", "pending_alarm", "pending_timer", "draining_thread",
               "draining_process", "outside_writer", "mutex_as_semaphore", "slow_file_holder",
               "slow_child"]


def left_behind(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path.parent.name] * (bytes(mark) in path.read_bytes())
        except OSError:
            pass
    return found


@pytest.mark.parametrize("name", DEADLOCKS)
def test_a_deadlock_exits_123(name, folder):
    program = build(HANGS)
    began = time.monotonic()
    result = stackpause("--fail-on", "deadlock", "--", program, name, folder / "lock", status=123)
    assert time.monotonic() - began < 2
    assert "DEADLOCK: 2 threads wait for each other" in result.stderr
    assert "wins at most" not in flowing(result.stderr)
    assert left_behind(folder) == []


def test_look_alikes_keep_their_own_status(start, folder):
    samplers = {name: start(STACKPAUSE, "--fail-on", "deadlock", "-o", folder / f"{name}.txt", "--",
                            build(HANGS), name, folder / name, ready=False)
                for name in LOOK_ALIKES}
    lock = folder / "lock"
    samplers["flock_w"] = start(STACKPAUSE, "--fail-on", "deadlock", "-o", folder / "flock_w.txt",
                                "--", "flock", lock, "flock", "-E", 7, "-w", 1, lock, "true",
                                ready=False)
    statuses = {name: sampler.wait(PATIENCE) for name, sampler in samplers.items()
                if name != "outside_writer"}
    samplers["outside_writer"].stdin.write(b"\n")
    statuses["outside_writer"] = samplers["outside_writer"].wait(PATIENCE)
    assert statuses == dict.fromkeys(samplers, 7)
    for name in ("pending_alarm", "flock_w"):
        assert "DEADLOCK" not in (folder / f"{name}.txt").read_text()


def test_a_queues_feeder_on_a_full_pipe_is_not_idle():
    script = ("import multiprocessing as m; q = m.Queue(); "
              "p = m.get_context('fork').Process(target=q.put, args=['x' * 10**6]); "
              "p.start(); p.join()")
    text = stackpause("--fail-on", "deadlock", "--", sys.executable, "-c", script,
                      status=123).stderr
    assert "which is full" in flowing(text) and "known to be idle" not in text


def test_an_attached_process_is_never_ended(start, folder):
    target = start(build(HANGS), "full_pipe", folder, ready=False)
    settle(target.pid, *await_children(target.pid))
    text = stackpause("-p", target.pid, "-c", "-d", "1h", "--fail-on", "deadlock",
                      status=123).stdout
    assert "which is full; hangs" in flowing(text)
    assert "DEADLOCK" in stackpause("dump", "-p", target.pid, "-c").stdout
    assert target.poll() is None


def test_a_timeout_shows_every_stack_and_ends_all(folder):
    script = f"trap '' TERM; setsid tail -f {folder} /dev/null 2>&- & sleep 100"
    stackpause("--timeout", "300ms", "-o", folder / "out.json", "--save", folder / "run.sp", "--",
               "sh", "-c", script, folder, status=124)
    assert stackpause("report", folder / "run.sp").stdout.split("\n\n")[1].startswith(
        "  TIMED OUT: sh was still running after 300 ms")
    result = json.loads((folder / "out.json").read_text())
    assert result["limit"] is None
    assert {thread["name"] for thread in result["dump"] if thread["frames"]} >= {"sh", "tail"}
    wait_until(lambda: left_behind(folder) == [], "stackpause's own process has ended too")


def test_a_command_that_is_in_time_keeps_its_status():
    assert "still running" not in stackpause("--timeout", "1m", "--", "sh", "-c", "exit 3",
                                             status=3).stderr
