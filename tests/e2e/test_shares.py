"""Reported shares against targets that time themselves, and against a real server."""

import subprocess

import pytest

import servers
from harness import (WITHOUT_PERF, build, folded_share, gained, line_of, margin, notes, profile,
                     run, stackpause, two_cores)

PHASES = "sampling/phases.c"


def test_each_phase_has_its_share_and_its_line(start):
    # Phases outlast an interval, so chance errs by about half a point.
    target = start(build(PHASES), 4000)
    before = target.ask()
    result = profile("-p", target.pid, "-t", "subject", "-n", 1500, "-i", "4ms", under=WITHOUT_PERF)
    truth = gained(before, target.ask())
    assert result["pauses"] == 1500
    for name, nanoseconds in truth.items():
        assert result["classes"][name]["percent"] == pytest.approx(
            100 * nanoseconds / sum(truth.values()), abs=4), name
    for name, function in {"io": "fetch", "lock": "pass_gate", "sleep": "rest"}.items():
        site = next(site for site in result["sites"] if site["class"] == name)
        assert (site["function"], site["line"]) == (function, line_of(PHASES, name))


def test_cheap_system_calls_do_not_attract_samples(start):
    target = start(build("sampling/cheap_calls.c"))
    before = target.ask()
    folded = stackpause("-p", target.pid, "-t", "subject", "-n", 600, "-i", "3ms", "-f", "folded",
                        under=WITHOUT_PERF).stdout
    truth = gained(before, target.ask())
    share = truth["call"] / sum(truth.values())
    assert folded_share(folded, "subject") > 0.9
    assert folded_share(folded, "cheap_call") < share + margin(max(share, 0.1), 600)


def test_bias_that_cannot_be_avoided_is_reported(start):
    first, last = two_cores()
    target = start("taskset", "-c", first, build("sampling/cheap_calls.c"))
    result = profile("-p", target.pid, "-t", "subject", "-n", 600, "-i", "2ms",
                     under=("taskset", "-c", last))
    thread, = result["threads"]
    shown = sum(site["seconds"] for site in result["sites"] if site["function"] == "cheap_call")
    excess = (shown - thread["system_seconds"] - thread["queued_seconds"]) / result["wall_seconds"]
    warned = notes(result, "call-bias") + notes(result, "running-bias")
    assert warned or excess < 0.15


def sample_brief_work(start, *arguments):
    """The result, and the time in the work as a share of the run: shown, and true."""
    first, last = two_cores()
    target = start("taskset", "-c", first, build("sampling/brief_work.c"), *arguments)
    before = target.ask()
    result = profile("-p", target.pid, "-n", 600, "-i", "3ms", under=("taskset", "-c", last))
    truth = gained(before, target.ask())
    shown = sum(site["seconds"] for site in result["sites"]
                if site["function"] in ("piece_of_work", "spin_until", "now_ns"))
    return result, shown / result["wall_seconds"], truth["work"] / truth["now"]


def test_work_that_ends_before_a_stop_arrives_is_shown_or_reported(start):
    result, shown, truth = sample_brief_work(start, 25)
    warned = notes(result, "call-bias") + notes(result, "running-bias")
    assert warned or truth - shown < 0.15


def test_work_in_brief_threads_is_shown_or_reported(start):
    result, shown, truth = sample_brief_work(start, 150, 1)
    assert notes(result, "brief-threads") or truth - shown < 0.2


def test_threads_that_live_long_enough_get_no_warning(start):
    result, shown, truth = sample_brief_work(start, 20000, 1)
    assert shown == pytest.approx(truth, abs=margin(0.9, 600))
    assert not notes(result, "brief-threads")


def test_redis_waits_for_its_append_only_file(start):
    with servers.redis("--appendonly", "yes", "--appendfsync", "always") as server:
        start(*server.benchmark, "-t", "set", "-c", 4, "-n", 10**9, "-q", ready=False,
              stdout=None)
        server.await_load()
        result = profile("-p", server.pid, "-n", 300, "-i", "5ms", under=WITHOUT_PERF)
    top = next(site for site in result["sites"] if site["class"] != "running")
    assert (top["class"], top["kind"], top["function"]) == ("io", "disk", "flushAppendOnlyFile")
    assert top["object"].endswith(".aof")


@pytest.mark.parametrize("shares_core", [True, False])
def test_running_agrees_with_the_kernel_or_the_listing_says_so(start, shares_core):
    first, last = two_cores()
    with servers.redis() as server:
        run("taskset", "-apc", first, server.pid)
        start("taskset", "-c", last if shares_core else first, *server.benchmark, "-c", 8,
              "-n", 10**9, "incr", "key", ready=False, stdout=subprocess.DEVNULL)
        server.await_load()
        result = profile("-p", server.pid, "-t", server.pid, "-n", 600, "-i", "3ms",
                         under=("taskset", "-c", first if shares_core else last))
    thread, = result["threads"]
    counted = thread["user_seconds"] + thread["system_seconds"] + thread["queued_seconds"]
    error = abs(thread["seconds"]["running"] - counted) / result["wall_seconds"]
    # Between the two, chance decides.
    assert error > 0.02 if notes(result, "running-bias") else error < 0.16
