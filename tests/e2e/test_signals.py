"""Signals and job control, for the target and for the sampler."""

import json
import os
import signal

import pytest

from harness import (BUILD, IS_ARM, STACKPAUSE, WITHOUT_PERF, build, gained, notes, profile, run,
                     wait_until)
from kills import kill_samplers
from waiting import ask_so_far

SIGNALLED = "safety/signalled.c"
STREAM = "safety/signal_stream.c"


@pytest.fixture
def attach(start):
    def attach_to(target, *options):
        # In our session, or its group would be an orphan, which Ctrl-Z does not stop.
        sampler = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "-i", "200us", "-f", "json",
                        *options, ready=False, start_new_session=False, preexec_fn=os.setpgrp)
        sampler.await_sampling()
        wait_until(target.tracers, "a pause is under way")
        return sampler
    return attach_to


def stop_signal(process):
    return os.waitid(os.P_PID, process.pid, os.WSTOPPED).si_status


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_no_signal_is_lost_doubled_or_reordered(start, freeze):
    target = start(build(STREAM))
    before = target.ask()
    result = profile("-p", target.pid, "-n", 1000, "-i", "300us", "--freeze", freeze)
    after = gained(before, target.ask())
    assert after["out_of_sequence"] == 0 and after["received"] > 100
    assert any(site["function"] == "spin_until" for site in result["sites"])
    assert result["quality"]["stops"] > 100


def test_plain_stops_lose_signals(start):
    target = start(build(STREAM))
    wait_until(lambda: run(BUILD / "tools/plain_stops", target.pid, 20)
               and target.ask()["out_of_sequence"], "a signal is lost")


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_the_targets_parent_sees_every_stop_and_continue(start, attach, freeze):
    target = start(build("sampling/crowd.c"), 1, 2, start_new_session=False, preexec_fn=os.setpgrp)
    attach(target, "--freeze", freeze)
    for number in [signal.SIGSTOP, signal.SIGTSTP] * 15:
        wait_until(target.tracers, "a pause is under way")
        target.send_signal(number)
        assert stop_signal(target) == number
        wait_until(lambda: set(target.states()) == {"T"}, "all its threads are stopped")
        target.send_signal(signal.SIGCONT)
        assert os.waitid(os.P_PID, target.pid, os.WCONTINUED).si_code == os.CLD_CONTINUED
        rounds = target.ask()["rounds"]
        wait_until(lambda: target.ask()["rounds"] > rounds, "it spins again")


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_a_stopped_target_is_read_and_stays_stopped(start, freeze):
    target = start(build("safety/awkward.c"), "plain")
    target.send_signal(signal.SIGSTOP)
    stop_signal(target)
    result = profile("-p", target.pid, "-n", 20, "-i", "2ms", "--freeze", freeze, "--idle")
    assert result["classes"]["stopped"]["percent"] == 100
    assert len(result["sites"]) == 2 and all(site["function"] for site in result["sites"])
    assert target.states() == ["T", "T"]


def test_a_killed_sampler_leaves_nothing_behind():
    assert kill_samplers(80) > 0


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_ctrl_z_on_the_sampler_never_freezes_the_target(start, attach, freeze):
    target = start(build("sampling/crowd.c"), 1, 2)
    sampler = attach(target, "--freeze", freeze)
    for _ in range(25):
        sampler.send_signal(signal.SIGTSTP)
        assert stop_signal(sampler) == signal.SIGTSTP
        assert not target.tracers() and "t" not in target.states()
        sampler.send_signal(signal.SIGCONT)
        wait_until(target.tracers, "pauses go on")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_run_gives_what_it_has(start, attach, number):
    target = start(build("sampling/crowd.c"))
    sampler = attach(target)
    sampler.send_signal(number)
    assert json.load(sampler.stdout)["classes"]["running"]["samples"] > 0
    assert sampler.wait() == 0 and target.poll() is None


@pytest.mark.parametrize("freeze", ["running", "all"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV])
def test_the_targets_death_in_mid_pause_gives_what_there_is(start, attach, number, freeze, folder):
    for _ in range(4):
        target = start(build("sampling/crowd.c"), 2, 5, cwd=folder)
        sampler = attach(target, "--freeze", freeze)
        pauses = wait_until(lambda: ask_so_far(sampler)["pauses"], "there is a pause")
        wait_until(target.tracers, "a pause is under way")
        target.send_signal(number)
        assert target.wait() == -number
        result = json.load(sampler.stdout)
        assert notes(result, "exited") and result["pauses"] >= pauses
        assert len(result["threads"]) == 8
        assert sampler.wait() == 0


@pytest.mark.parametrize("freeze, handler", [("running", "alternate"), ("running", "decoy"),
                                             ("all", "plain")])
def test_each_signal_ends_one_wait_and_nothing_else_does(start, freeze, handler):
    """On arm64, a thread that is back from a handler looks like one whose call the stop ended."""
    target = start(build(SIGNALLED), "epoll", handler)
    before = target.ask("calls")
    result = profile("-p", target.pid, "-n", 600, "-i", "500us", "--freeze", freeze,
                     under=WITHOUT_PERF)
    assert gained(before, target.ask("calls"))["waits"] > 50
    assert target.ask() == {"spurious": 0, "lost": 0, "wrong": 0}
    assert handler == "decoy" or (result["quality"]["stops"] > 50 and not notes(result, "harm"))


def test_a_wait_that_could_not_be_repaired_spares_its_thread(start):
    target = start(build(SIGNALLED), "sigtimedwait")
    result = profile("-p", target.pid, "-t", "waiter", "-n", 200, "-i", "1ms", under=WITHOUT_PERF)
    assert target.ask() == {"spurious": 0, "lost": 0, "wrong": 0}
    assert (result["quality"]["stops"] < 5) == bool(notes(result, "not-stopped")) == IS_ARM
