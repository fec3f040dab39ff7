"""A launched command gets each signal once, whether that is sent to our pid or to the group."""

import json
import os
import signal
import subprocess

import pytest

from harness import STACKPAUSE, build, state_of, wait_until

LOG = "safety/signal_log.c"
UNCATCHABLE = {signal.SIGKILL, signal.SIGSTOP}
CATCHABLE = sorted({*range(1, 32), signal.SIGRTMIN, signal.SIGRTMIN + 1, signal.SIGRTMAX - 1}
                   - UNCATCHABLE)
# Of two pending signals the lower is taken first, so any other would overtake some.
MARK = signal.SIGRTMAX


@pytest.fixture
def launch(start, folder):
    def launch_in_job(*command, options=()):
        # In our session, or its group would be an orphan, which Ctrl-Z does not stop.
        job = start(STACKPAUSE, "-o", folder / "out.json", *options, "--", *command,
                    stderr=subprocess.PIPE, start_new_session=False, preexec_fn=os.setpgrp)
        job.await_sampling()
        return job
    return launch_in_job


def caught_after(job, send, number):
    """The mark takes the way of a signal that is passed on, so nothing comes after it."""
    send(job.pid, number)
    os.kill(job.pid, MARK)
    wait_until(lambda: MARK in job.ask(), "the mark has arrived")
    return [each for each in job.ask("forget") if each != MARK]


def test_a_signal_to_the_group_arrives_once(launch):
    job = launch(build(LOG))
    for number in CATCHABLE:
        assert caught_after(job, os.killpg, number) == [number]
    job.stdin.close()
    assert job.wait() == 0


def test_a_signal_to_our_pid_is_passed_on_unless_it_is_ours(launch):
    job = launch(build(LOG))
    for number in CATCHABLE:
        is_ours = number in (signal.SIGINT, signal.SIGUSR2)
        assert caught_after(job, os.kill, number) == ([] if is_ours else [number])
    job.stdin.close()
    assert job.wait() == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_commands_sigusr1_does_not_switch_sampling_off(launch, folder, send):
    job = launch(build(LOG), options=("-n", 200, "-i", "2ms"))
    assert caught_after(job, send, signal.SIGUSR1) == [signal.SIGUSR1]
    report = folder / "out.json"
    wait_until(lambda: report.read_text().endswith("}\n"), "it has made all its pauses")


def test_sigusr1_still_switches_for_a_command_that_it_would_kill(launch):
    job = launch(build("safety/awkward.c"), "plain")
    job.send_signal(signal.SIGUSR1)
    job.send_signal(signal.SIGTERM)
    assert job.wait() == 128 + signal.SIGTERM


@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGSTOP])
@pytest.mark.parametrize("whom", ["group", "pid", "command"])
def test_the_job_stops_and_continues_as_one(launch, whom, number):
    job = launch(build("safety/awkward.c"), "plain")
    command, = job.launched()
    pid = {"group": -job.pid, "pid": job.pid, "command": command}[whom]
    for _ in range(3):
        os.kill(pid, number)
        assert os.waitid(os.P_PID, job.pid, os.WSTOPPED).si_status == number
        wait_until(lambda: state_of(command) == "T", "the command has stopped")
        os.kill(pid, signal.SIGCONT)
        os.waitid(os.P_PID, job.pid, os.WCONTINUED)
        assert job.ask() == {}


def test_a_command_that_is_killed_while_stopped_ends_the_job(launch):
    job = launch(build("safety/awkward.c"), "plain")
    os.killpg(job.pid, signal.SIGTSTP)
    os.waitid(os.P_PID, job.pid, os.WSTOPPED)
    os.kill(*job.launched(), signal.SIGKILL)
    assert job.wait() == 128 + signal.SIGKILL


def test_the_samplers_cpu_time_counts_for_whoever_waits(start):
    target = start(build("sampling/crowd.c"), 0, 0, 30, 20)
    sampler = start(STACKPAUSE, "-p", target.pid, "-n", 300, "-i", "2ms", "-f", "json", ready=False)
    result = json.load(sampler.stdout)
    usage = os.wait4(sampler.pid, 0)[2]
    reported = result["quality"]["sampler_cpu_percent"] / 100 * result["wall_seconds"]
    assert usage.ru_utime + usage.ru_stime > 0.8 * reported > 0


def test_real_time_signals_are_counted_whichever_way_they_come(launch):
    job = launch(build(LOG))

    def send_both_ways(pid, number):
        for send in (os.killpg, os.kill, os.kill, os.killpg):
            send(pid, number)
    assert caught_after(job, send_both_ways, signal.SIGRTMIN) == [signal.SIGRTMIN] * 4
