"""Kills the sampler at random moments. The soak script does so many more times than the tests."""

import os
import random
import signal
import time

from harness import (STACKPAUSE, WITHOUT_PERF, Process, build, gained, state_in, thread_files,
                     wait_until)


def kill_samplers(count):
    """Gives how many of the kills found a thread traced just before."""
    in_mid_pause = 0
    with Process(build("safety/signal_stream.c")) as target:
        for turn in range(count):
            freeze = ("running", "all")[turn % 2]
            with Process(STACKPAUSE, "-p", target.pid, "-d", "1h", "-i", "100us",
                         "--freeze", freeze, ready=False) as sampler:
                if turn % 5:
                    wait_until(target.tracers, "a pause is under way")
                time.sleep(random.uniform(0, 0.003))
                in_mid_pause += bool(target.tracers())
                sampler.kill()
                assert sampler.wait() == -9
                sampler.stdout.read()  # the sampler behind it stops nothing after closing this
            wait_until(lambda: not target.tracers(), "the sampler has left")
            assert not {"t", "T"} & set(target.states())
            before = target.ask()
            wait_until(lambda: gained(before, target.ask())["received"], "the target goes on")
        assert target.ask()["out_of_sequence"] == 0
    return in_mid_pause


def traced_states(pid):
    return [text.split("State:\t")[1][0] for text in thread_files(pid, "status").values()
            if "TracerPid:\t0" not in text]


def kill_in_remainders(count):
    """The target finishes its own short writes. Gives how many kills came during a remainder."""
    uses = [("write", "pipe"), ("writev", "unix"), ("send", "tcp"), ("write", "tty")]
    stackpause = (*WITHOUT_PERF, STACKPAUSE, "-i", "300us", "-d", "1h", "-o", os.devnull)
    in_remainder = 0
    for turn in range(count):
        way = ("launch", "pid", "group")[turn % 3]
        command = (build("safety/cut.c"), *uses[turn % len(uses)])
        with Process(*(*stackpause, "--") * (way == "launch"), *command) as target, \
                Process(*((*stackpause, "-p", target.pid) if way != "launch" else ["true"]),
                        ready=False) as attached:
            sampler = target if way == "launch" else attached
            sampler.await_sampling()
            pid, = sampler.launched() or [target.pid]
            target.ask("loop")
            if turn % 5:
                # Once it has seen the call, the sampler may spare it every time.
                wait_until(lambda: "S" in traced_states(pid) or target.ask()["calls"] > 5,
                           "a remainder is under way")
            time.sleep(random.uniform(0, 0.002 if turn % 5 else 0.05))
            in_remainder += "S" in traced_states(pid)
            (os.killpg if way == "group" else os.kill)(sampler.pid, signal.SIGKILL)
            assert sampler.wait() == -signal.SIGKILL
            wait_until(lambda: not traced_states(pid), "the sampler has left")
            # The sampler behind the front may make one more stop before it learns of the kill.
            wait_until(lambda: not {"t", "T"} & set(map(
                state_in, thread_files(pid, "stat").values())), "nothing is left stopped")
            calls = target.ask()["calls"]
            wait_until(lambda: target.ask()["calls"] > calls, "the call has ended")
            assert target.ask()["wrong"] == 0
    return in_remainder
