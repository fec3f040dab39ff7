"""Each class and kind of wait gets its object, and the user's own line as its site."""

import os
import signal

import pytest

from harness import build, profile, wait_until
from waiting import by_name, check_waits, dump, settle, site_at

DESCRIPTORS = "waits/descriptors.c"


@pytest.fixture
def waiters(start, folder):
    target = start(build(DESCRIPTORS), cwd=folder)
    settle(target.pid)
    return target


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_each_wait_names_its_object_and_line(waiters, folder, freeze):
    truth = waiters.ask()
    settle(waiters.pid)
    server = f"127.0.0.1:{truth['port']}"
    says_where = set(waiters.threads("wchan").values()) != {"0"}  # from Linux 5.16
    check_waits(by_name(dump("-p", waiters.pid, "--freeze", freeze)), DESCRIPTORS, {
        "tcp_client": ("io", "net", f"tcp to {server}"),
        "tcp_server": ("io", "net", f"tcp from 127.0.0.1:{truth['client_port']}"),
        "tcp_accept": ("io", "net", f"tcp listening on {server}"),
        "unix_client": ("io", "net", "unix to service.sock"),
        "unix_server": ("io", "net", "client of service.sock"),
        "poll_client": ("io", "net", f"tcp to {server}"),
        "event_loop": ("io", "poll", "sockets"),
        "event_counter": ("io", "poll", "eventfd"),
        "tty_reader": ("io", "tty", truth["tty"]),
        "pipe_reader": ("io", "pipe", f"{folder}/quiet"),
        "pipe_writer": ("io", "pipe", f"{folder}/full"),
        "pipe_opener": ("io", "pipe" if says_where else "disk", f"{folder}/lonely"),
        "file_locker": ("lock", "file", f"{folder}/guard"),
        "parent": ("join", "child", None),
        "sleeper": ("sleep", "timer", None),
        "select_sleeper": ("sleep", "timer", None),
        "timer_reader": ("sleep", "timer", "timerfd"),
        "signal_waiter": ("sleep", "signal", None),
    })


def test_waits_that_may_be_hangs_are_never_idle(waiters):
    sites = profile("-p", waiters.pid, "-n", 20)["sites"]
    assert {site["function"] for site in sites if not site["idle"]} == {
        "tcp_client", "unix_client", "poll_client", "pipe_writer", "pipe_opener", "file_locker",
        "parent"}


def test_stopped_threads_keep_their_lines(waiters):
    os.kill(waiters.pid, signal.SIGSTOP)
    wait_until(lambda: set(waiters.states()) == {"T"}, "it has stopped")
    stopped = ("stopped", "signal", None)
    check_waits(by_name(dump("-p", waiters.pid)), DESCRIPTORS,
                {"tcp_client": stopped, "sleeper": stopped, "file_locker": stopped})
    assert set(waiters.states()) == {"T"}


def test_disk_waits_and_page_faults(start, folder):
    source = "waits/disk.c"
    target = start(build(source), cwd=folder)
    report = profile("-p", target.pid, "-n", 400, "-i", "2ms")
    disk = site_at(report, source, "syncer", "io")
    assert (disk["kind"], disk["call"]) == ("disk", "fdatasync")
    assert disk["object"] == f"{folder}/journal"
    assert disk["states"]["D"] > disk["states"]["S"]
    fault = site_at(report, source, "faulter", "io")
    assert (fault["kind"], fault["call"], fault["idle"]) == ("fault", None, False)
