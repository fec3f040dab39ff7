"""Reported shares against targets that time themselves, and against real servers."""

import pytest

import servers
import shares
from harness import (WITHOUT_PERF, build, folded_share, gained, line_of, margin, need_root, notes,
                     profile, stackpause, two_cores)

PHASES = "sampling/phases.c"
BRIEF_WORK = "sampling/brief_work.c"
KERNEL_WORK = "sampling/kernel_work.c"
PAUSES = 600
PACE = ("-n", PAUSES, "-i", "3ms")


def test_each_phase_has_its_share_and_its_line(start):
    # Phases outlast an interval, so chance errs by about half a point.
    target = start(build(PHASES), 4000)
    before = target.ask()
    result = profile("-p", target.pid, "-t", "subject", "-n", 1500, "-i", "4ms", under=WITHOUT_PERF)
    truth = gained(before, target.ask())
    assert result["pauses"] == 1500
    for name, percent in shares.percentages(truth).items():
        assert result["classes"][name]["percent"] == pytest.approx(percent, abs=4), name
    for name, function in {"io": "fetch", "lock": "pass_gate", "sleep": "rest"}.items():
        site = next(site for site in result["sites"] if site["class"] == name)
        assert (site["function"], site["line"]) == (function, line_of(PHASES, name))


@pytest.mark.parametrize("name", shares.FAST_TARGETS)
def test_running_is_the_kernels_figure(name):
    with shares.FAST_TARGETS[name]() as (pid, tids):
        truth, result = shares.running(pid, tids, *PACE)
    assert result["classes"]["running"]["percent"] == pytest.approx(truth, abs=3)


def check_line(target, clock, function, pauses_that_count, *options, **under):
    truth, shown = shares.line(target, clock, function, *PACE, *options, **under)
    assert shown == pytest.approx(truth, abs=100 * margin(truth / 100, pauses_that_count) + 2)


@pytest.mark.parametrize("threads", [1, 2])
def test_cheap_system_calls_do_not_attract_samples(start, threads):
    check_line(start(build("sampling/cheap_calls.c"), threads), "call", "cheap_call",
               PAUSES / 2)


def test_work_between_short_waits_is_found(start):
    check_line(start(build(BRIEF_WORK), 100), "work", "piece_of_work", PAUSES / 4)


def test_a_line_that_page_faults_keeps_its_time(start):
    check_line(start(build(KERNEL_WORK)), "touch", "touch", PAUSES)


def test_bias_that_the_user_has_made_unavoidable_is_reported(start):
    first, last = two_cores()
    target = start("taskset", "-c", first, build("sampling/cheap_calls.c"))
    result = profile("-p", target.pid, "-t", "subject", *PACE, under=("taskset", "-c", last))
    thread, = result["threads"]
    shown = sum(site["seconds"] for site in result["sites"] if site["function"] == "cheap_call")
    excess = (shown - thread["system_seconds"] - thread["queued_seconds"]) / result["wall_seconds"]
    assert notes(result, "call-bias") or excess < 0.15  # some processors have no such bias


def test_without_perf_brief_threads_get_a_row_that_counts_as_running(start):
    target = start(build(BRIEF_WORK), 200, 1)
    before = target.ask()
    result = profile("-p", target.pid, *PACE, under=WITHOUT_PERF)
    truth = gained(before, target.ask())
    seconds = sum(site["seconds"] for site in result["sites"] if site["class"] == "running" and (
        site["kind"] == "brief-threads" or "piece_of_work" in str(site)))
    assert seconds / result["wall_seconds"] == pytest.approx(truth["work"] / truth["now"], abs=0.18)
    assert not [site for site in result["sites"] if site["class"] == "join" and site["percent"]]


def test_with_perf_brief_threads_have_stacks(start):
    need_root("for perf")
    check_line(start(build(BRIEF_WORK), 200, 1), "work", "piece_of_work", PAUSES / 8, under=())


def test_threads_that_live_long_enough_need_no_stand_in(start):
    target = start(build(BRIEF_WORK), 20000, 1)
    result = profile("-p", target.pid, *PACE, under=WITHOUT_PERF)
    assert result["sites"][0]["function"] == "spin_until"
    assert sum(site["percent"] for site in result["sites"] if site["kind"] == "brief-threads") < 8


def test_brief_children_count_as_running():
    result = profile("--", "sh", "-c", "for i in $(seq 1500); do /bin/true; done",
                     under=WITHOUT_PERF)
    cpu = result["user_seconds"] + result["system_seconds"]
    assert result["classes"]["running"]["seconds"] > 0.75 * cpu
    assert not [site for site in result["sites"] if site["class"] == "join" and site["percent"]]


def test_kernel_time_that_perf_hides_is_not_charged_to_user_code(start):
    need_root("to become a plain user")
    target = start(*shares.PLAIN_USER, build(KERNEL_WORK))
    before = target.ask()
    result = profile("-p", target.pid, "-t", "subject", "--freeze", "none", *PACE,
                     under=shares.PLAIN_USER)
    truth = shares.percentages(gained(before, target.ask()))["compute"]
    shown = sum(site["percent"] for site in result["sites"] if site["function"] == "compute")
    assert shown == pytest.approx(truth, abs=100 * margin(truth / 100, PAUSES) + 2)
    assert result["sites"][0]["kind"] == "hidden-kernel"


@pytest.mark.parametrize("prefix, pace", [(("setarch", "-R"), ("-n", 40)),
                                          ((), ("-n", 40, "-i", "40ms"))])
def test_perf_has_a_fresh_sample_for_every_pause(start, prefix, pace):
    need_root("for perf")
    target = start(*prefix, build("sampling/two_halves.c"))
    folded = stackpause("-p", target.pid, "--freeze", "none", "-f", "folded", *pace).stdout
    assert folded_share(folded, "main") > 0.8
    assert min(folded_share(folded, half) for half in ("first_half", "second_half")) > 0.1


def test_redis_waits_for_its_append_only_file_in_one_row(start):
    with servers.redis("--appendonly", "yes", "--appendfsync", "always") as server:
        start(*server.benchmark, "-t", "set", "-c", 4, "-n", 10**9, "-q", ready=False,
              stdout=None)
        server.await_load()
        result = profile("-p", server.pid, "-n", 300, "-i", "5ms", under=WITHOUT_PERF)
    top, *others = (site for site in result["sites"] if site["kind"] == "disk")
    assert top["function"] == "flushAppendOnlyFile" and top["object"].endswith(".aof")
    assert sum(site["samples"] for site in others) <= 3 + top["samples"] / 10
