"""Kills the sampler at random moments. The soak script does so many more times than the tests."""

import random
import time

from harness import STACKPAUSE, Process, build, gained, wait_until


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
            assert not target.tracers()
            assert not {"t", "T"} & set(target.states())
            before = target.ask()
            wait_until(lambda: gained(before, target.ask())["received"], "the target goes on")
        assert target.ask()["out_of_sequence"] == 0
    return in_mid_pause
