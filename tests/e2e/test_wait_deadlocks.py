"""Deadlocks are found, and nothing else is called one."""

import json
import signal

import pytest

from harness import STACKPAUSE, build, line_of, profile, stackpause, topics, wait_until
from waiting import await_children, dump, flowing, pids_option, settle

DEADLOCKS = "waits/deadlocks.c"


@pytest.fixture
def stuck(start):
    def start_scenario(name):
        target = start(build(DEADLOCKS), name)
        settle(target.pid)
        return target

    return start_scenario


@pytest.mark.parametrize("command", [["-n", 5], ["-n", 5, "--freeze", "all"], ["dump"],
                                     ["dump", "--freeze", "all"]],
                         ids=["sampled", "sampled-all", "dump", "dump-all"])
def test_a_cycle_through_a_mutex_a_rwlock_and_a_join(stuck, command):
    options = [*command, "-p", stuck("cycle").pid]
    [cycle] = (dump(*options[1:]) if command[0] == "dump" else profile(*options))["deadlocks"]
    assert [(member["function"], member["line"], member["kind"]) for member in cycle] == [
        (name, line_of(DEADLOCKS, name), kind)
        for name, kind in [("audit", "mutex"), ("transfer", "rwlock"), ("reindex", "thread")]]
    assert [member["object"] for member in cycle[:2]] == ["accounts_mu", "index_rw"]
    assert [member["holder_tid"] for member in cycle] == [
        member["tid"] for member in cycle[1:] + cycle[:1]]


def test_the_listing_shows_a_deadlock_first(stuck):
    lines = stackpause("-p", stuck("cycle").pid, "-n", 5).stdout.split("\n\n")
    assert lines[1].startswith("  DEADLOCK: 3 threads wait for each other")
    assert f"deadlocks.c:{line_of(DEADLOCKS, 'audit')} waits for mutex accounts_mu, held by " \
           "transfer" in flowing(lines[1])
    assert "bystander" not in lines[1]


def test_one_reading_proves_nothing(stuck):
    target = stuck("cycle")
    assert profile("-p", target.pid, "-n", 1)["deadlocks"] == []
    assert len(profile("-p", target.pid, "-n", 2)["deadlocks"]) == 1


def test_a_thread_that_relocks_its_own_mutex(stuck):
    target = stuck("relock")
    [[member]] = dump("-p", target.pid)["deadlocks"]
    assert (member["line"], member["holder_tid"]) == (line_of(DEADLOCKS, "relocker"), member["tid"])
    assert "which it holds itself" in flowing(stackpause("dump", "-p", target.pid).stdout)


def test_a_lock_whose_owner_has_exited(stuck):
    target = stuck("exited")
    [waiters] = dump("-p", target.pid)["deadlocks"]
    assert [(each["name"], each["object"], each["holder_tid"]) for each in waiters] == [
        ("bystander", "accounts_mu", None)] * 2
    assert "the owner of a lock has exited" in stackpause("-p", target.pid, "-n", 5).stdout


def test_a_lock_inherited_through_fork_is_not_blamed_on_the_parent(stuck):
    target = stuck("forked")
    [child] = await_children(target.pid)
    settle(child)
    [[member]] = dump("-p", target.pid, "-c")["deadlocks"]
    assert (member["pid"], member["holder_tid"]) == (child, None)


def test_a_cycle_of_file_locks_across_processes(start, folder):
    program = "import fcntl, sys; files = [open(name, 'w') for name in sys.argv[1:]]; " \
              "fcntl.flock(files[0], 2); print('ready', flush=True); input(); " \
              "fcntl.flock(files[1], 2)"
    both = [start("/usr/bin/python3", "-c", program, *names, cwd=folder) for names in ("ab", "ba")]
    for process in both:
        process.stdin.write(b"\n")
    pids = [process.pid for process in both]
    settle(*pids)
    [cycle] = dump(*pids_option(pids))["deadlocks"]
    assert {(member["pid"], member["object"]) for member in cycle} == {
        (pids[0], f"{folder}/b"), (pids[1], f"{folder}/a")}


def test_a_launched_command_that_deadlocks_and_is_killed():
    report = profile("--", "sh", "-c", f"sleep 1 | {build(DEADLOCKS)} cycle >/dev/null")
    assert [len(cycle) for cycle in report["deadlocks"]] == [3]


def test_a_cycle_that_dissolves_is_withdrawn(stuck, start):
    target = stuck("handed-over")
    sampler = start(STACKPAUSE, "-p", target.pid, "-d", 3600, "-f", "json", ready=False, bufsize=-1)
    sampler.await_sampling()

    def so_far():
        sampler.send_signal(signal.SIGUSR2)
        return json.loads(b"".join(iter(sampler.stdout.readline, b"}\n")).decode() + "}")

    wait_until(lambda: so_far()["deadlocks"], "it looks like a deadlock")
    target.ask()
    wait_until(lambda: so_far()["threads"][1]["seconds"]["sleep"] > 0.3, "it has moved on")
    assert so_far()["deadlocks"] == []


def test_a_cycle_with_a_timeout_is_none(stuck):
    report = profile("-p", stuck("timeout").pid, "-n", 5)
    assert report["classes"]["lock"]["threads"] == 2
    assert report["deadlocks"] == []


def test_finding_none_is_no_proof_where_owners_are_unknown(stuck):
    target = stuck("upgrade")
    for report in (dump("-p", target.pid), profile("-p", target.pid, "-n", 10)):
        assert report["deadlocks"] == []
        assert "holders" in topics(report)
    assert "cannot be ruled out" in flowing(stackpause("dump", "-p", target.pid).stdout)


def test_heavy_contention_is_never_a_deadlock(start, folder):
    """A listing shows a brief deadlock only at its last pause, so many windows are checked."""
    target = start(build(DEADLOCKS), "contention")
    recording = folder / "contention.rec"
    report = profile("-p", target.pid, "-n", 10000, "-i", "250us", "--save", recording, timeout=600)
    assert (report["pauses"], report["deadlocks"]) == (10000, [])
    assert report["classes"]["lock"]["threads"] > 3
    windows = stackpause("report", recording, "--every", "10ms").stdout
    assert windows.count(" pauses in ") > 100
    assert "DEADLOCK" not in windows
