"""Many processes, where a launch's elapsed time goes, and waiting for a CPU."""

import collections
import contextlib
import os
import re
import time
from pathlib import Path

import pytest

from harness import STACKPAUSE, Process, build, need, need_root, profile, stackpause, wait_until
from waiting import await_children, dump, flowing, pids_option, settle

SPIN = ["sh", "-c", "echo ready; while :; do :; done"]


def seconds_by(report, *fields):
    assert sum(row["seconds"] for row in report["budget"]) == pytest.approx(
        report["wall_seconds"], abs=0.001)
    sums = collections.Counter()
    for row in report["budget"]:
        sums[" ".join(row[field] for field in fields)] += row["seconds"]
    return sums


def about(seconds, report):
    """Starting a process takes time, and each start or end is placed to within a pause."""
    return pytest.approx(seconds, abs=0.1 + 12 * report["wall_seconds"] / report["pauses"])


@pytest.mark.parametrize("spelling", [["-p", "{},{}"], ["-p", "{} {}"], ["-p", "{}\n{}"]])
def test_several_pids(start, spelling):
    pids = [start("sleep", 3600, ready=False).pid for _ in range(2)]
    settle(*pids)
    report = profile(spelling[0], spelling[1].format(*pids), "-n", 5)
    assert sorted(thread["pid"] for thread in report["threads"]) == sorted(pids)
    assert [(site["class"], site["threads"]) for site in report["sites"]] == [("sleep", 2)]


def test_processes_are_grouped_by_command(start):
    pids = [start(*command, ready=False).pid for command in [["cat"], *[["sleep", 3600]] * 3]]
    settle(*pids)
    listing = stackpause(*pids_option(pids), "-n", 5).stdout
    assert "(4 processes)" in listing
    assert "by command sleep 75%, cat 25%" in flowing(listing)


def test_children_are_sampled_only_when_asked_for(start):
    shell = start("sh", "-c", "sh -c 'sleep 3600; :' & sleep 3600 & wait", ready=False)
    children = await_children(shell.pid, 2)
    wait_until(lambda: sorted(thread["command"] for thread in dump("-p", shell.pid, "-c")["dump"])
               == ["sh", "sh", "sleep", "sleep"], "all have started")
    settle(shell.pid, *children)
    alone = profile("-p", shell.pid, "-n", 5)
    assert [thread["pid"] for thread in alone["threads"]] == [shell.pid]
    assert "children" in {note["topic"] for note in alone["notes"]}
    classes = profile("-p", shell.pid, "--children", "-n", 10)["classes"]
    assert (classes["sleep"]["percent"], classes["join"]["samples"]) == (100, 0)


def test_a_module_is_opened_once_for_all_processes(start, folder):
    program = build("waits/file_locks.c")
    pids = [start(program, folder / str(number), "flock").pid for number in range(8)]

    def times_mapped(count):
        sampler = start(STACKPAUSE, "-p", ",".join(map(str, pids[:count])), "-d", 3600,
                        "--every", "50ms", "-f", "json", ready=False, bufsize=-1)
        assert "serve" in sampler.read_line()
        return Path(f"/proc/{sampler.await_sampling()}/maps").read_text().count(program.name)

    assert times_mapped(8) == times_mapped(1) > 0


def test_a_script_gives_its_time_to_the_commands_that_took_it(folder):
    script = "sleep 1; timeout 2 sha256sum /dev/zero | cat; times >times"
    report = profile("--", "sh", "-c", script, cwd=folder)
    seconds = seconds_by(report, "command", "class")
    assert seconds["sleep sleep"] == about(1, report)
    assert seconds["sha256sum running"] == about(2, report)
    assert report["real_seconds"] == pytest.approx(report["wall_seconds"], abs=0.15)
    # The shell's own and its children's, each rounded down to a tick.
    times = [float(each) for each in re.findall(r"0m([\d.]+)s", (folder / "times").read_text())]
    assert [report["user_seconds"], report["system_seconds"]] == pytest.approx(
        [sum(times[0::2]), sum(times[1::2])], abs=0.05)


def test_a_parallel_make_adds_up(folder):
    (folder / "Makefile").write_text(
        "all: a b c d\n\tsleep 0.4\n"
        "a b c d:\n\ttimeout 0.4 sha256sum /dev/zero || true\n")
    environment = {"PATH": os.environ["PATH"]}
    report = profile("--", need("make"), "-sj2", cwd=folder, env=environment)
    seconds = seconds_by(report, "command")
    assert seconds["sleep"] == about(0.4, report)
    assert seconds["sha256sum"] == about(0.8, report)
    assert seconds["make"] + seconds["sh"] + seconds["timeout"] < 0.25 * report["wall_seconds"]


def test_a_reader_that_starts_before_its_writer_is_not_ranked_for_that(folder):
    # For a moment the pipe's only writer is this test, which is not sampled.
    os.mkfifo(folder / "data")
    keeper = os.open(folder / "data", os.O_RDWR)
    script = "cat data & sleep 0.05; timeout 1 sha256sum /dev/zero >data; kill $!"
    sites = profile("--", "sh", "-c", script, cwd=folder)["sites"]
    os.close(keeper)
    assert max((site for site in sites if site["call"] == "read" and site["kind"] == "pipe"),
               key=lambda site: site["seconds"])["idle"]


def test_a_producer_passes_its_time_to_a_slow_consumer():
    seconds = seconds_by(profile("--", "sh", "-c", "yes | sleep 0.5"), "command")
    assert seconds["sleep"] > 0.4 > 0.1 > seconds["yes"]


def test_an_idle_helper_takes_no_time_from_a_command_that_works(folder):
    script = "mkfifo jobs; cat <>jobs & timeout 0.5 sha256sum /dev/zero; kill $!"
    seconds = seconds_by(profile("--", "sh", "-c", script, cwd=folder), "command")
    assert seconds["sha256sum"] > 0.4 > 0.1 > seconds["cat"]


def test_children_that_are_left_out_are_said_to_be():
    listing = stackpause("--no-children", "--", "sh", "-c", "sleep 0.2; true").stderr
    assert "sh join children that were brief, or not sampled" in flowing(listing)


def test_a_thread_that_is_joined_takes_the_time():
    program = "import threading, time; threading.Thread(target=time.sleep, args=[0.5]).start()"
    seconds = seconds_by(profile("--", "/usr/bin/python3", "-c", program), "class")
    assert seconds["sleep"] > 0.4 > 0.1 > seconds["sync"]


def test_cat_waits_for_the_terminal(start, folder):
    keyboard, terminal = os.openpty()
    sampler = start(STACKPAUSE, "-o", folder / "listing", "--", "cat", stdin=terminal, ready=False)
    settle(*sampler.launched())
    time.sleep(0.3)  # the wait that is being measured
    os.write(keyboard, b"\x04")
    assert sampler.wait() == 0
    heading, first = (folder / "listing").read_text().split("where the ")[1].splitlines()[:2]
    assert all(word in heading for word in ("real", "user", "sys"))
    assert "cat I/O tty" in flowing(first) and first.endswith(f"read {os.ttyname(terminal)}")
    os.close(keyboard)
    os.close(terminal)


def on_one_cpu():
    return [need("taskset"), "-c", min(os.sched_getaffinity(0))]


def queued_ns(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[1])


def test_time_queued_for_a_cpu_on_attach(start):
    spinners = [start(*on_one_cpu(), *SPIN) for _ in range(3)]
    pid = spinners[0].pid
    before, began = queued_ns(pid), time.monotonic_ns()
    report = profile("-p", pid, "-d", "0.7")
    truth = 100 * (queued_ns(pid) - before) / (time.monotonic_ns() - began)
    assert truth > 55
    assert report["queued_percent"] == pytest.approx(truth, abs=10)
    assert "of it queued for a CPU" in stackpause("-p", pid, "-d", "0.2").stdout


def test_time_queued_for_a_cpu_on_launch():
    script = "for i in 1 2 3; do timeout 0.6 sha256sum /dev/zero & done; wait"
    budget = stackpause("--", *on_one_cpu(), "sh", "-c", script).stderr.split("where the ")[1]
    running, queued = (line.split() for line in budget.splitlines()[1:3])
    assert (running[2:4], queued[2:]) == (["sha256sum", "running"],
                                          "sha256sum queued waiting for a CPU".split())
    assert float(queued[0]) > float(running[0])


@contextlib.contextmanager
def cpu_limit(quota_us, period_us):
    """Gives the file through which a process joins a new cgroup."""
    need_root("to make a cgroup")
    root = Path("/sys/fs/cgroup")
    version_1 = (root / "cpu").exists()
    group = (root / "cpu" if version_1 else root) / f"stackpause-test-{os.getpid()}"
    if not os.access(group.parent, os.W_OK):
        pytest.skip("cgroups are read-only")
    group.mkdir()
    members = group / "cgroup.procs"
    try:
        if version_1:
            (group / "cpu.cfs_period_us").write_text(str(period_us))
            (group / "cpu.cfs_quota_us").write_text(str(quota_us))
        else:
            (group / "cpu.max").write_text(f"{quota_us} {period_us}")
        yield members
    finally:
        wait_until(lambda: not members.read_text(), "the cgroup is empty")
        group.rmdir()


def test_a_cgroups_limit_is_named_as_the_cause():
    with cpu_limit(1000, 20000) as members:
        with Process(*SPIN) as spinner:
            members.write_text(str(spinner.pid))
            assert "queued: cgroup CPU limit" in stackpause("-p", spinner.pid, "-d", "0.5").stdout
        script = f"echo $$ >{members}; timeout 1 sha256sum /dev/zero; true"
        listing = flowing(stackpause("--", "sh", "-c", script).stderr)
        assert "queued held back by its cgroup's CPU limit" in listing


def test_a_child_that_is_forked_just_after_exec_is_found():
    # Each flock forks once, as soon as it has started, and does not run again until the end.
    script = f"for i in $(seq 12); do {'flock -s / ' * 4} sleep 0.4 & done; wait"
    for _ in range(3):
        threads = profile("--", "sh", "-c", script)["threads"]
        assert len({thread["pid"] for thread in threads if thread["name"] == "sleep"}) == 12
