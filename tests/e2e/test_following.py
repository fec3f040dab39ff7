"""Results while sampling goes on: --every, SIGUSR2, and --paused with SIGUSR1."""

import json
import signal
import subprocess
import time

import pytest
from harness import STACKPAUSE, build, profile, stackpause, wait_until
from waiting import ask_so_far, read_report


def start_sampler(start, target, *options):
    """Returns once it has taken over its signals, which until then would end it."""
    sampler = start(STACKPAUSE, "-p", target.pid, "-t", "worker", "-d", "1h", *options,
                    ready=False, stderr=subprocess.PIPE)
    sampler.await_sampling()
    return sampler


def running_percent(report):
    return report["classes"]["running"]["percent"]


def test_windows_follow_the_target_as_it_runs(start):
    target = start(build("recorded.c"))
    target.ask("run")
    sampler = start_sampler(start, target, "--every", "200ms", "-f", "json")
    windows = [json.loads(sampler.read_line())]
    assert running_percent(windows[0]) == 100
    target.ask("sleep")
    wait_until(lambda: windows.append(json.loads(sampler.read_line()))
               or running_percent(windows[-1]) < 50, "a window shows it asleep")
    # It ends when its reader does.
    sampler.stdout.close()
    assert sampler.wait(60) == 0


def test_windows_add_up_to_the_whole_run(start, folder):
    target = start(build("recorded.c"))
    stackpause("-p", target.pid, "-d", "1050ms", "--every", "250ms", "-o", folder / "out.json",
               "--save", folder / "run.sp")
    windows = [json.loads(line) for line in (folder / "out.json").read_text().splitlines()]
    whole = json.loads(stackpause("report", "-f", "json", folder / "run.sp").stdout)
    spans = [(each["window"]["start_seconds"], each["window"]["end_seconds"]) for each in windows]
    assert 3 <= len(windows) <= 5
    assert [span[1] for span in spans[:-1]] == [span[0] for span in spans[1:]]
    assert sum(each["pauses"] for each in windows) == whole["pauses"]
    assert sum(thread["observed_seconds"] for each in windows for thread in each["threads"]) \
        == pytest.approx(sum(thread["observed_seconds"] for thread in whole["threads"]), abs=1e-4)
    text = stackpause("report", folder / "run.sp", "--every", "250ms", "--by", "stack").stdout
    assert [line.split()[1] for line in text.splitlines() if line.startswith("── ")] \
        == [f"{span[0]:.3f}" for span in spans]


def test_windows_survive_a_failed_write(start):
    target = start(build("recorded.c"))
    result = stackpause("-p", target.pid, "-n", 30, "--every", "10ms", "-o", "/dev/full", status=1)
    assert result.stderr.count("cannot write") == 1 and result.stdout.count("1 pause in") == 30


def test_sigusr2_prints_the_result_so_far_and_sampling_goes_on(start, folder):
    target = start(build("recorded.c"))
    sampler = start_sampler(start, target, "-f", "json", "--unweighted",
                            "--save", folder / "run.sp")
    first = wait_until(lambda: ask_so_far(sampler)["pauses"], "there is a pause")
    wait_until(lambda: ask_so_far(sampler)["pauses"] > first + 20, "there are more")
    sampler.send_signal(signal.SIGINT)
    last = read_report(sampler)
    assert sampler.wait() == 0
    # Asking changed nothing: the recording, which nobody asked, gives the same.
    read = json.loads(stackpause("report", folder / "run.sp", "-t", "worker", "-f", "json",
                                 "--unweighted").stdout)
    assert last["threads"] == read["threads"]
    assert [(site["samples"], site["episodes"]) for site in last["sites"]] \
        == [(site["samples"], site["episodes"]) for site in read["sites"]]


def test_sigusr2_keeps_out_of_the_windows(start):
    target = start(build("recorded.c"))
    sampler = start_sampler(start, target, "--every", "100ms", "-f", "json")
    assert json.loads(sampler.read_line())["pauses"]
    sampler.send_signal(signal.SIGUSR2)
    assert f"recorded (pid {target.pid})" in sampler.stderr.readline().decode()
    windows = [json.loads(sampler.read_line()) for _ in range(2)]
    sampler.send_signal(signal.SIGINT)
    assert all(each["window"] for each in (*windows, *map(json.loads, sampler.stdout)))


def test_paused_samples_only_between_the_signals(start, folder):
    target = start(build("recorded.c"))
    target.ask("run")
    sampler = start_sampler(start, target, "--paused", "--every", "1h", "-f", "json",
                            "--save", folder / "run.sp")

    def burn():
        began = target.ask()["compute"]
        wait_until(lambda: target.ask()["compute"] > began + 0.3, "it has computed")

    windows = []
    for _ in range(2):
        burn()
        target.ask("sleep")
        began = time.monotonic()
        sampler.send_signal(signal.SIGUSR1)
        napped = target.ask()["nap"]
        wait_until(lambda: target.ask()["nap"] > napped + 0.3, "it has slept")
        sampler.send_signal(signal.SIGUSR1)
        # Switching off ends the window.
        windows.append(json.loads(sampler.read_line()))
        assert 0 < windows[-1]["wall_seconds"] < time.monotonic() - began + 0.01
        target.ask("run")
    burn()
    sampler.send_signal(signal.SIGINT)
    assert not sampler.stdout.read()
    assert windows[1]["window"]["start_seconds"] > windows[0]["window"]["end_seconds"] + 0.25
    whole = json.loads(stackpause("report", folder / "run.sp", "-t", "worker", "-f", "json").stdout)
    assert whole["wall_seconds"] == pytest.approx(sum(each["wall_seconds"] for each in windows))
    functions = {site["function"] for site in whole["sites"]}
    assert "wait_twice" in functions and "compute" not in functions
    assert whole["threads"][0]["user_seconds"] < 0.05


def test_paused_and_never_switched_on_says_so():
    result = profile("--paused", "--", "sleep", "0.3")
    assert result["pauses"] == 0
    assert "SIGUSR1" in stackpause("--paused", "--", "sleep", "0.3").stderr


@pytest.mark.parametrize("option", ["--every=100ms", "--paused"])
def test_following_does_not_end_at_200_pauses(start, folder, option):
    target = start(build("recorded.c"))
    path = folder / "run.sp"
    sampler = start(STACKPAUSE, "-p", target.pid, "-i", "1ms", "-o", "/dev/null", "--save", path,
                    option, ready=False, stderr=subprocess.PIPE)
    sampler.await_sampling()
    if option == "--paused":
        sampler.send_signal(signal.SIGUSR2)
        assert b"no result yet" in sampler.stderr.readline()
        sampler.send_signal(signal.SIGUSR1)

    def has_passed_200():
        assert sampler.poll() is None
        report = stackpause("report", "-f", "json", path, status=None).stdout
        return report and json.loads(report)["pauses"] > 200

    wait_until(has_passed_200, "it has made more pauses")
