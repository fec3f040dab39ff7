"""System calls that a stop can interrupt, cut short or stretch."""

import os

import pytest

from harness import (BUILD, WITHOUT_PERF, build, gained, need_root, notes, profile, run,
                     two_cores, wait_until)

FRAGILE = "safety/fragile.c"
USES = ["epoll", "recv", "sigtimedwait", "ping", "pipe", "getrandom", "zero", "send", "waitall",
        "recvmmsg", "sendfile", "copy_range", "io_uring", "aio", "vmin", "connect"]
DD = "dd if=/dev/zero bs=1M count=2000 status=none | wc -c"


def need_perf():
    result = profile("--freeze", "none", "-d", "100ms", "--", "timeout", 0.3, "md5sum", "/dev/zero",
                     status=124)
    if not any(site["function"] for site in result["sites"] if site["class"] == "running"):
        pytest.skip("perf is not permitted here")


@pytest.mark.parametrize("use", USES)
def test_plain_stops_harm_the_target(start, use):
    target = start(build(FRAGILE), use)
    assert target.ask() == {use: 0}
    wait_until(lambda: run(BUILD / "tools/plain_stops", target.pid, 20) and target.ask()[use],
               "a call is harmed")


@pytest.mark.parametrize("under", [(), WITHOUT_PERF], ids=["perf", "no perf"])
@pytest.mark.parametrize("use", USES)
def test_sampling_does_not(start, use, under):
    target = start(build(FRAGILE), use)
    before = target.ask("calls")
    result = profile("-p", target.pid, "-n", 200, "-i", "1ms", under=under)
    assert gained(before, target.ask("calls"))[use] > 0
    assert target.ask() == {use: 0} and not notes(result, "harm")


@pytest.mark.parametrize("use, stops", [("small_file", 10), ("file_to_pipe", 0)])
def test_a_copy_that_is_short_by_itself_is_no_cut(start, use, stops):
    target = start(build(FRAGILE), use)
    result = profile("-p", target.pid, "-n", 50, "-i", "1ms", under=WITHOUT_PERF)
    assert result["quality"]["stops"] > stops and not notes(result, "harm")
    assert target.ask() == {use: 0}


@pytest.mark.parametrize("use, failures", [("tcdrain", 0), ("break", 1)])
def test_an_interrupted_ioctl_is_repaired_or_reported(start, use, failures):
    # These calls never sleep, so only a stop from another core lands inside them.
    cpus = two_cores()
    target = start("taskset", "-c", cpus[0], build(FRAGILE), use)
    result = profile("-p", target.pid, "-n", 300, "-i", "1ms", under=("taskset", "-c", cpus[1]))
    assert target.ask()[use] == len(notes(result, "harm")) == failures
    assert failures or result["quality"]["stops"] > 20


@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])
def test_a_call_is_never_restarted_twice(start, flags):
    """A rival that wakes all the time preempts the thread on its way out of one stop, so that the
    next finds its call already wound back."""
    theirs, ours = (("taskset", "-c", core) for core in two_cores())
    target = start(*theirs, build(FRAGILE, *flags), "getrandom")
    start(*theirs, build("sampling/phases.c"), 5)
    result = profile("-p", target.pid, "-d", "2s", "-i", "100us", under=ours)
    assert target.poll() is None and target.ask() == {"getrandom": 0}
    assert result["quality"]["stops"] > 20 and not notes(result, "harm")


def test_all_at_once_for_5000_pauses(start):
    uses = ["epoll", "ping", "recv", "pipe", "getrandom"]
    target = start(build(FRAGILE), *uses)
    result = profile("-p", target.pid, "-n", 5000, "-i", "2ms", under=WITHOUT_PERF)
    assert target.ask() == dict.fromkeys(uses, 0)
    assert result["quality"]["stops"] > 1000
    assert not notes(result, "harm")


@pytest.mark.parametrize("under", [(), WITHOUT_PERF], ids=["perf", "no perf"])
def test_dd_copies_every_byte(folder, under):
    profile("-i", "2ms", "--", "sh", "-c", f"{DD} > {folder}/count", under=under)
    assert int((folder / "count").read_text()) == 2000 << 20


def test_plain_stops_make_dd_lose_bytes(start):
    def copied():
        dd = start("dd", "if=/dev/zero", "bs=1M", "count=200", "status=none", ready=False)
        stops = start(BUILD / "tools/plain_stops", dd.pid, 10**6, ready=False)
        count = int(run("wc", "-c", stdin=dd.stdout).stdout)
        stops.end()
        return count
    wait_until(lambda: copied() < 200 << 20, "a read is cut")


@pytest.mark.parametrize("freeze", ["running", "none", "all"])
def test_sleepers_are_woken_only_by_freeze_all(start, freeze):
    target = start(build("sampling/crowd.c"), 0, 20)
    target.await_sleepers(21)
    before = target.threads("schedstat")
    profile("-p", target.pid, "-n", 20, "-i", "2ms", "--freeze", freeze)
    woken = {tid for tid, text in target.threads("schedstat").items() if text != before[tid]}
    assert woken == (set(before) if freeze == "all" else set())
    assert target.ask()["woken"] == 0


def test_freeze_all_does_not_keep_restarting_a_timeout(start):
    target = start(build(FRAGILE), "epoll", "recv", "sigtimedwait")
    profile("-p", target.pid, "-d", "1s", "-i", "2ms", "--freeze", "all")
    calls = target.ask("calls")
    wait_until(lambda: all(gained(calls, target.ask("calls")).values()), "each wait has ended")
    assert not any(target.ask().values())


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_a_timeout_that_has_expired_is_not_started_again(start, freeze):
    """Behind a spinner, the thread is still inside its call for a while after the timeout."""
    theirs, ours = (("taskset", "-c", core) for core in two_cores())
    # The scheduler may share a core equally between sessions, whatever their threads' policies.
    in_our_session = {"start_new_session": False, "preexec_fn": os.setpgrp}
    target = start(*theirs, "chrt", "--idle", 0, build(FRAGILE), "recv", **in_our_session)
    spinner = start(*theirs, build("sampling/crowd.c"), **in_our_session)
    result = profile("-p", target.pid, "-t", "recv", "-d", "2s", "-i", "500us", "--freeze", freeze,
                     under=ours)
    spinner.end()
    calls = target.ask("calls")
    wait_until(lambda: gained(calls, target.ask("calls"))["recv"], "the wait has ended")
    # A wait that no pause saw in time may start again, as the one that we attach in does. On a busy
    # machine that is about one in a run, and chance gives over six once in 10,000 runs.
    assert target.ask("restarted")["recv"] <= 6
    assert target.ask() == {"recv": 0}
    assert "timed_recv" in running_sites(result)


def running_sites(result):
    return {site["function"] for site in result["sites"] if site["class"] == "running"}


def test_a_spared_thread_is_named_in_a_note(start):
    target = start(build(FRAGILE), "pipe")
    result = profile("-p", target.pid, "-t", "pipe", "-i", "1ms", under=WITHOUT_PERF)
    assert "pipe was not stopped" in notes(result, "not-stopped")[0]
    # The first pause may stop it, before its calls are known.
    assert None in running_sites(result)
    assert sum(site["samples"] for site in result["sites"]
               if site["class"] == "running" and site["function"]) <= 3


def test_perf_gives_a_spared_thread_its_stack(start):
    need_perf()
    need_root("for perf to see time in the kernel")
    target = start(build(FRAGILE), "pipe")
    result = profile("-p", target.pid, "-t", "pipe", "-n", 500, "-i", "2ms")
    assert any("perf" in note for note in notes(result, "not-stopped"))
    assert "pipe_write" in running_sites(result)


@pytest.mark.parametrize("has_perf", [True, False])
def test_freeze_none_stops_nothing(start, has_perf):
    if has_perf:
        need_perf()
    target = start(build("safety/awkward.c"), "plain")

    def own_switches():
        return [text.split("\nvoluntary_ctxt_switches:")[1].split()[0]
                for text in target.threads("status").values() if "\tbusy\n" in text]
    before = own_switches()
    result = profile("-p", target.pid, "--freeze", "none", "-i", "2ms",
                     under=() if has_perf else WITHOUT_PERF)
    assert own_switches() == before and result["quality"]["stops"] == 0
    assert result["classes"]["running"]["threads"] == pytest.approx(1)
    assert ("spin_until" in running_sites(result)) == has_perf
    profile("-p", target.pid, "-n", 5)
    assert own_switches() != before
