"""An event loop's one long absence is found, and its everyday busyness is not."""

import json
import signal
import subprocess

import pytest

import servers
from harness import REPEATS, STACKPAUSE, TARGETS, need, profile, run, stackpause, wait_until
from waiting import ask_so_far, flowing, read_report


@pytest.fixture(scope="module")
def redis():
    with servers.redis("--enable-debug-command", "yes") as server:
        with subprocess.Popen([*map(str, server.benchmark), "-l", "-t", "set,get", "-c", "8"],
                              stdout=subprocess.DEVNULL) as load:
            server.await_load()
            yield server
            load.kill()


def sample_around(start, pid, stall, *options):
    """Gives what `stall` does, and the stalls that were found."""
    sampler = start(STACKPAUSE, "-p", pid, "-d", "1h", "--by", "stall", "-f", "json", *options,
                    ready=False)
    sampler.await_sampling()

    def await_pauses(count):
        until = ask_so_far(sampler)["pauses"] + count
        wait_until(lambda: ask_so_far(sampler)["pauses"] >= until, "it has sampled on")
    await_pauses(150)
    truth = stall()
    await_pauses(50)
    sampler.send_signal(signal.SIGINT)
    stalls = read_report(sampler)["stalls"]
    sampler.wait()
    return truth, stalls


def test_one_stall_of_a_loaded_redis(redis, start, folder):
    def stall():
        run(*redis.cli, "debug", "sleep", 0.3)
        return int(run(*redis.cli, "slowlog", "get", 1).stdout.split()[2]) / 1e6
    recording = folder / "run.sp"
    truth, stalls = sample_around(start, redis.pid, stall, "--save", recording)
    assert stalls[0]["function"] == "debugCommand"
    assert stalls[0]["seconds"] == pytest.approx(truth, abs=0.05)
    assert "debugCommand" in stackpause("report", recording, "--by", "stall").stdout
    assert "redis-server stalled for" in flowing(stackpause("report", recording).stdout)
    trace = json.loads(stackpause("report", recording, "-f", "trace").stdout)
    marks = [event["ts"] for event in trace["traceEvents"] if event.get("cat") == "stall"]
    assert (marks[1] - marks[0]) / 1e6 == pytest.approx(stalls[0]["seconds"], abs=0.001)


def test_a_loop_that_is_only_busy_has_no_stall(redis):
    """scripts/soak makes it a minute."""
    result = profile("-p", redis.pid, "-d", min(2 * REPEATS, 60), "--by", "stall")
    assert result["classes"]["running"]["threads"] > 0.3
    assert [stall for stall in result["stalls"] if stall["seconds"] > 0.15] == []


def test_a_synchronous_call_in_node(start):
    node = start(need("node"), TARGETS / "incidents/loop.js")
    truth, stalls = sample_around(start, node.pid, node.ask)
    assert stalls[0]["seconds"] == pytest.approx(truth, abs=0.05)
    assert any("SyncProcessRunner" in frame["function"] for frame in stalls[0]["frames"])
    assert [stall for stall in stalls[1:] if stall["seconds"] > 0.15] == []
