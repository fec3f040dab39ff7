"""What keeps the sampler cheap changes no answer. Speed itself is for scripts/bench."""

import re

import pytest

from harness import (build, children_of, gained, margin, need, profile, stackpause, state_of,
                     wait_until)
from waiting import dump

MANY = "sampling/many.c"


def usage_of(*arguments):
    """Gives the output, and the CPU seconds and kilobytes that the kernel counted."""
    result = stackpause(*arguments, under=(need("/usr/bin/time"), "-f", "%U %S %M"))
    user, system, kilobytes = map(float, result.stderr.split()[-3:])
    return result.stdout, user + system, kilobytes


def test_a_pools_thread_that_is_back_in_a_like_wait_is_not_taken_for_the_last(start):
    target = start(build("sampling/twin_waits.c"))
    before = target.ask()
    sites = profile("-p", target.pid, "-t", "subject", "-n", 100, "--idle")["sites"]
    truth = gained(before, target.ask())
    first, second = (next(site for site in sites if (site["function"], site["class"]) == (
        name, "sleep")) for name in truth)
    assert first["seconds"] / (first["seconds"] + second["seconds"]) == pytest.approx(
        truth["first"] / sum(truth.values()), abs=margin(0.25, 1000))
    # A sample that stood for too long would keep the shares, and make the waits longer.
    assert first["episodes"] > 0.6 * first["samples"]


def test_overhead_keeps_the_sampler_under_its_share(start):
    target = start(build("sampling/crowd.c"), 0, 0, 30, 100)
    output, seconds, _ = usage_of("-p", target.pid, "-d", 3, "-i", "1ms", "--overhead", "15 %")
    assert seconds < 1.15 * 0.15 * 3  # the report comes on top
    pauses = int(re.search(r"([\d,]+) pauses in", output)[1].replace(",", ""))
    rate = float(re.search(r"--overhead 15% allowed ([\d.]+) pauses a second", output)[1])
    assert rate == pytest.approx(pauses / 3, rel=0.1)


@pytest.mark.parametrize("value, cause", [("0.05", "share or a percentage"), ("0%", "from 0.01%"),
                                          ("much", "such as 1%")])
def test_an_unclear_overhead_is_refused(value, cause):
    assert cause in stackpause("--overhead", value, "--", "true", status=125).stderr


def test_each_of_many_processes_waits_for_its_own_pipes_writer(start):
    target = start(build(MANY), "processes", 100)
    wait_until(lambda: {*map(state_of, children_of(target.pid))} == {"S"}, "they all read")
    threads = dump("-p", target.pid, "-c")["dump"]
    writers = {thread["tid"]: thread["holder"]["pid"] for thread in threads
               if thread["pid"] != target.pid}
    assert len(writers) == len(set(writers.values())) == 100
    assert set(writers.values()) < {*writers, target.pid}


def test_stacks_without_guard_pages_are_not_copied_into_their_neighbours(start):
    def kilobytes(*command):
        target = start(*command)
        target.await_sleepers(2000)
        return usage_of("-p", target.pid, "-n", 3)[2]

    assert kilobytes(build(MANY), "unguarded", 2000) < 1.3 * kilobytes(
        build("sampling/crowd.c"), 1, 2000)
