"""Who holds a lock, or has a pipe's other end, and what it is doing."""

import os
import signal
import socket
import subprocess

import pytest

from harness import build, gained, line_of, need, need_root, profile, stackpause
from waiting import await_children, by_name, dump, flowing, pids_option, settle, site_at

HOLDERS = "waits/holders.c"
FILE_LOCKS = "waits/file_locks.c"


@pytest.mark.parametrize("freeze", ["running", "all", "none"])
def test_a_holder_in_a_slow_read_is_the_culprit(start, freeze):
    target = start(build(HOLDERS), "slow-pipe")
    report = profile("-p", target.pid, "-n", 200, "--freeze", freeze)
    site = report["sites"][0]
    assert site is site_at(report, HOLDERS, "consumer_waits", "lock")
    assert site["object"] == "queue_mu"
    assert site["threads"] == pytest.approx(4, abs=0.4)
    holder = site["holders"][0]
    assert (holder["class"], holder["kind"], holder["line"]) == (
        "io", "pipe", line_of(HOLDERS, "consumer_reads"))
    assert holder["percent"] >= 90


def test_the_listing_follows_a_chain_to_its_end(start):
    target = start(build(HOLDERS), "chain")
    settle(target.pid)
    first, middle, last = (line_of(HOLDERS, mark) for mark in ("first", "middle", "last"))
    report = profile("-p", target.pid, "-n", 10)
    [holder] = site_at(report, HOLDERS, "first", "lock")["holders"]
    assert (holder["line"], holder["object"], holder["percent"]) == (middle, "queue_mu", 100)
    assert (holder["chain_end"]["line"], holder["chain_end"]["class"]) == (last, "io")
    assert not site_at(report, HOLDERS, "last", "io")["idle"]
    assert report["deadlocks"] == []

    text = flowing(stackpause("-p", target.pid, "-n", 10).stdout)
    assert f"first holders.c:{first} mutex outer_mu" in text
    assert (f"its holder was at holders.c:{middle}, in a lock wait (#3), 100% of the time "
            f"that chain ends in a thread at holders.c:{last}, in I/O (#2)") in text


def test_a_short_section_is_not_blamed_on_what_follows_it(start):
    target = start(build(HOLDERS), "short-sections")
    report = profile("-p", target.pid, "-n", 300, "-i", "2ms")
    holders = site_at(report, HOLDERS, "cruncher", "lock")["holders"]
    computing = next(holder for holder in holders if holder["function"] == "compute")
    assert computing["caller"]["function"] == "under_lock"


def test_a_holder_whose_waits_are_shorter_than_a_pause_is_found(start):
    target = start(build(HOLDERS), "short-naps")
    before = target.ask()
    site = site_at(profile("-p", target.pid, "-n", 300, "-i", "3ms"), HOLDERS, "napper", "lock")
    truth = gained(before, target.ask())
    found = sum(holder["percent"] for holder in site["holders"]
                if holder["line"] == line_of(HOLDERS, "napper_holds"))
    # A holder that has moved on before it is read is given as unknown, more so on a slow machine.
    assert found > 50 * truth["held"] / truth["all"]


def test_a_mutex_in_shared_memory_leads_to_the_other_process(start):
    target = start(build(HOLDERS), "shared-memory")
    [child] = await_children(target.pid)
    settle(target.pid, child)
    report = profile("-p", target.pid, "-c", "-n", 5)
    [holder] = site_at(report, HOLDERS, "tenant", "lock")["holders"]
    assert (holder["command"], holder["function"]) == ("holders", "serve")

    alone = dump("-p", child)
    tenant = by_name(alone)["tenant"]
    assert tenant["holder_status"] == "outside"
    assert tenant["object"].endswith(f"held by holders (pid {target.pid})")
    assert alone["deadlocks"] == []


def test_owners_are_found_in_another_pid_namespace(start):
    need_root("to make a PID namespace")
    wrapper = start(need("unshare"), "--pid", "--kill-child", build(HOLDERS), "chain")
    [target] = await_children(wrapper.pid)
    settle(target)
    threads = by_name(dump("-p", target))
    assert threads["first"]["holder"]["tid"] == threads["middle"]["tid"]
    assert threads["middle"]["holder"]["tid"] == threads["last"]["tid"]


@pytest.mark.parametrize("held, wanted", [("flock", "flock"), ("posix", "posix"), ("ofd", "ofd"),
                                          ("posix", "ofd")])
def test_file_locks_name_the_process_whose_range_conflicts(start, folder, held, wanted):
    program, file = build(FILE_LOCKS), folder / "data"
    unrelated = start(program, file, "posix", 100)
    holder = start(program, file, held, 0)
    waiter = start(program, file, wanted, 5, ready=False)
    pids = [unrelated.pid, waiter.pid, holder.pid]
    settle(*pids)
    [waiting] = dump(*pids_option(pids), "--only", "lock")["dump"]
    assert (waiting["pid"], waiting["kind"], waiting["object"]) == (waiter.pid, "file", str(file))
    assert waiting["holder"]["pid"] == holder.pid


def test_a_file_lock_held_outside_the_sample_gives_the_pid(start, folder):
    holder = start(build(FILE_LOCKS), folder / "data", "flock")
    pids = [start(build(FILE_LOCKS), folder / "data", "flock", ready=False).pid for _ in range(3)]
    settle(*pids)
    assert [(each["object"], each["holder"], each["holder_status"])
            for each in dump(*pids_option(pids))["dump"]] == [
        (f"{folder}/data, held by file_locks (pid {holder.pid})", None, "outside")] * 3


def test_a_file_lock_is_followed_from_holder_to_holder(folder):
    script = "for i in 1 2 3; do flock data sleep 0.3 & done; wait"
    sites = profile("--", "sh", "-c", script, cwd=folder)["sites"]
    site = next(site for site in sites if site["class"] == "lock")
    holder = site["holders"][0]
    assert (holder["command"], holder["class"], holder["chain_end"]["class"]) == (
        "flock", "join", "sleep")
    assert holder["percent"] > 75


@pytest.mark.parametrize("channel", ["pipe", "socket"])
def test_a_starved_reader_names_the_process_at_the_other_end(start, channel):
    ends = os.pipe() if channel == "pipe" else [end.detach() for end in socket.socketpair()]
    writer = start("sleep", 3600, stdout=ends[1], ready=False)
    reader = start("cat", stdin=ends[0], ready=False)
    for end in ends:
        os.close(end)
    settle(writer.pid, reader.pid)
    sites = profile("-p", reader.pid, "-p", writer.pid, "-n", 5)["sites"]
    [holder] = next(site for site in sites if site["class"] == "io")["holders"]
    assert (holder["command"], holder["class"], holder["percent"]) == ("sleep", "sleep", 100)
    assert "its other end, sleep, was at" in flowing(
        stackpause("-p", reader.pid, "-p", writer.pid, "-n", 5).stdout)
    assert by_name(dump("-p", reader.pid))["cat"]["holder"] is None


def test_a_blocked_writer_names_its_stopped_reader(start):
    reader = start("cat", stdout=subprocess.DEVNULL, ready=False)
    settle(reader.pid)
    reader.send_signal(signal.SIGSTOP)
    writer = start("yes", stdout=reader.stdin, ready=False)
    settle(reader.pid, writer.pid)
    threads = by_name(dump(*pids_option([reader.pid, writer.pid])))
    assert (threads["yes"]["holder"]["pid"], threads["cat"]["class"]) == (reader.pid, "stopped")
