"""Reported shares against targets that time themselves, and against a real server."""

import os

import pytest

import servers
from harness import (WITHOUT_PERF, build, folded_share, gained, line_of, margin, notes, profile,
                     stackpause)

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
    assert folded_share(folded, "cheap_call") < share + margin(max(share, 0.1), 600)


def test_bias_that_cannot_be_avoided_is_reported(start):
    first, *_, last = sorted(os.sched_getaffinity(0)) * 2
    if first == last:
        pytest.skip("needs two cores")
    target = start("taskset", "-c", first, build("sampling/cheap_calls.c"))
    result = profile("-p", target.pid, "-t", "subject", "-n", 600, "-i", "2ms",
                     under=("taskset", "-c", last))
    thread, = result["threads"]
    shown = sum(site["seconds"] for site in result["sites"] if site["function"] == "cheap_call")
    excess = (shown - thread["system_seconds"] - thread["queued_seconds"]) / result["wall_seconds"]
    warned = notes(result, "call-bias")
    assert warned if excess > 0.15 else not warned or excess > 0.02


def test_redis_waits_for_its_append_only_file(start):
    with servers.redis("--appendonly", "yes", "--appendfsync", "always") as server:
        start(*server.benchmark, "-t", "set", "-c", 4, "-n", 10**9, "-q", ready=False,
              stdout=None)
        server.await_load()
        result = profile("-p", server.pid, "-n", 300, "-i", "5ms", under=WITHOUT_PERF)
    top = next(site for site in result["sites"] if site["class"] != "running")
    assert (top["class"], top["kind"], top["function"]) == ("io", "disk", "flushAppendOnlyFile")
    assert top["object"].endswith(".aof")
