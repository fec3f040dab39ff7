"""A call that a stop has cut is finished, and ends as it would have ended unobserved."""

import json
import signal
import subprocess
import sys

import pytest

from harness import (REPEATS, STACKPAUSE, WITHOUT_COPYING, WITHOUT_PERF, build, need_root, notes,
                     run, stackpause, wait_until)
from kills import kill_in_remainders
from terminal import Terminal

CUT = "safety/cut.c"
WHOLE = {"wrong": 0, "result": "whole", "handled": 0, "broken_pipes": 0}
both_sizes = pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])


@pytest.fixture
def attach(start):
    def attach_to(target, *options, under=()):
        sampler = start(*under, *WITHOUT_PERF, STACKPAUSE, "-p", target.pid, "-i", "300us", "-f",
                        "json", *(options or ("-d", "1h")), ready=False, stderr=subprocess.PIPE)
        sampler.await_sampling()
        return sampler
    return attach_to


def finish(sampler):
    sampler.terminate()
    result = json.load(sampler.stdout)
    assert not notes(result, "harm")
    return result


@both_sizes
@pytest.mark.parametrize("call, channel", [
    ("write", "pipe"), ("write", "tty"), ("write", "tcp"), ("writev", "pipe"), ("writev", "unix"),
    ("pwritev2", "pipe"), ("send", "unix"), ("sendmsg", "unix"), ("sendmsg", "tcp"),
    ("recv", "unix"), ("recv", "tcp"), ("recvmsg", "tcp"), ("sendfile", "tcp")])
def test_a_transfer_is_whole(start, attach, call, channel, flags):
    target = start(build(CUT, *flags), call, channel)
    sampler = attach(target)
    assert [target.ask("traced") for _ in range(REPEATS)] == [WHOLE] * REPEATS
    finish(sampler)


def test_a_vector_is_whole_without_process_vm_writev(start, attach):
    target = start(build(CUT), "writev", "pipe")
    sampler = attach(target, under=WITHOUT_COPYING)
    assert [target.ask("traced") for _ in range(REPEATS)] == [WHOLE] * REPEATS
    finish(sampler)


@both_sizes
@pytest.mark.parametrize("call", ["sendfile", "copy_range", "pwrite"])
def test_a_copy_to_a_file_is_whole(start, attach, call, flags):
    target = start(build(CUT, *flags), call, "file")
    sampler = attach(target)
    assert [target.ask("plain") for _ in range(4 * REPEATS)] == [WHOLE] * 4 * REPEATS
    assert finish(sampler)["quality"]["stops"] > 0


@pytest.mark.parametrize("call, channel, event, result", [
    ("write", "pipe", "signal", "part"), ("writev", "tcp", "signal", "part"),
    ("recv", "unix", "signal", "part"),
    ("write", "pipe", "ignored", "whole"), ("writev", "tcp", "ignored", "whole"),
    ("recv", "unix", "ignored", "whole"),
    ("write", "pipe", "close", "part"), ("write", "unix", "close", "part"),
    ("recv", "tcp", "close", "part"),
    ("write", "tcp", "reset", "ECONNRESET"), ("recv", "tcp", "reset", "ECONNRESET"),
    ("send", "unix", "timeout", "part"), ("write", "tcp", "timeout", "part")])
def test_a_remainder_meets_an_event_as_the_call_would(start, attach, call, channel, event, result):
    target = start(build(CUT), call, channel, event)
    unobserved = target.ask("plain")
    assert (unobserved["wrong"], unobserved["result"]) == (0, result)
    sampler = attach(target)
    for _ in range(1 if event == "timeout" else REPEATS):
        assert target.ask("traced") == unobserved
    finish(sampler)


@pytest.mark.parametrize("call", ["sendfile", "pwrite"])
def test_a_full_disk_gives_the_count_that_fits(start, attach, folder, call):
    need_root("to mount a small disk")
    mount = f'mount -t tmpfs -o size=6m small {folder} && exec "$@"'
    target = start("unshare", "-m", "sh", "-c", mount, "-", build(CUT), call, folder)
    sampler = attach(target)
    for _ in range(4 * REPEATS):
        assert target.ask("plain") == {**WHOLE, "result": "part"}
    assert finish(sampler)["quality"]["stops"] > 0


def hold(target):
    target.stdin.write(b"traced\n")
    assert target.read_line() == "held"


def test_pauses_go_on_during_a_remainder_and_it_outlasts_the_duration(start, attach):
    target = start(build(CUT), "write", "pipe", "hold")
    sampler = attach(target, "-d", "2s", "--idle")
    hold(target)
    output, complaint = sampler.communicate()
    assert sampler.returncode == 0 and b"still blocked" in complaint
    waits = [site for site in json.loads(output)["sites"] if site["function"] == "make_call"]
    assert sum(site["seconds"] for site in waits) > 0.5
    assert target.tracers() and target.ask() == WHOLE
    wait_until(lambda: not target.tracers(), "the sampler has left")


def test_sigterm_to_a_lingering_sampler_leaves_a_true_count(start, attach):
    target = start(build(CUT), "writev", "pipe", "hold")
    sampler = attach(target)
    behind = sampler.await_sampling()
    hold(target)
    sampler.kill()
    sampler.communicate()
    run("kill", "-TERM", behind)
    wait_until(lambda: not target.tracers(), "the sampler has left")
    assert target.ask()["result"] == "part"


def test_ctrl_c_during_a_remainder(start, folder):
    target = start(build(CUT), "write", "pipe", "hold")
    with Terminal(folder, "bash", "--norc") as terminal:
        terminal.expect("ready>")
        terminal.enter(STACKPAUSE, "-p", target.pid, "-d", "1h", "-i", "300us")
        hold(target)
        terminal.press("C-c")
        terminal.expect("still blocked", r"ready>\s*\Z")
    assert target.ask() == WHOLE


def test_a_killed_stackpause_leaves_every_byte_right():
    assert kill_in_remainders(45) > 4  # a third on average


PRINTER = "for i in range(5): print(list(range(i, i + 150000)))"
PERL = "$x++ for 1..500000; exit(syswrite(STDOUT, 'x' x 3e6) != 3e6)"
SENDER = """
import os, sys, tempfile
source, copy = tempfile.TemporaryFile(), tempfile.TemporaryFile()
source.truncate(32 << 20)
sys.exit(os.sendfile(copy.fileno(), source.fileno(), 0, 32 << 20) != 32 << 20)
"""


@pytest.mark.parametrize("command", [(sys.executable, "-u", "-c", PRINTER), ("perl", "-e", PERL),
                                     (sys.executable, "-c", SENDER)],
                         ids=["print", "syswrite", "sendfile"])
def test_real_programs_lose_nothing(command):
    expected = run(*command).stdout
    for _ in range(2 * REPEATS):
        assert len(stackpause("--", *command, under=WITHOUT_PERF).stdout) == len(expected)


def test_python_loses_nothing_on_a_terminal(folder):
    def printed(*command):
        program = f"import pty; pty.spawn({[str(word) for word in command]!r})"
        return len(run(sys.executable, "-c", program).stdout)
    printer = (sys.executable, "-u", "-c", PRINTER)
    expected = printed(*printer)
    for _ in range(REPEATS):
        assert printed(*WITHOUT_PERF, STACKPAUSE, "-o", folder / "out", "--", *printer) == expected


@pytest.mark.parametrize("options", [("-f", "folded"), ("-f", "pprof"), ("-f", "speedscope"),
                                     ("-f", "trace"), ("-t", "nobody")], ids=" ".join)
def test_harm_reaches_standard_error(start, folder, options):
    """tcsendbreak may not be issued twice, so its EINTR stays."""
    target = start(build("safety/fragile.c"), "break")
    sampler = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "-i", "200us", *options, "--save",
                    folder / "run.sp", "-o", folder / "out", ready=False, stderr=subprocess.PIPE)
    wait_until(lambda: target.ask()["break"], "a call fails")
    sampler.send_signal(signal.SIGINT)
    assert b"made ioctl fail with EINTR" in sampler.stderr.read()
    assert "EINTR" in stackpause("report", folder / "run.sp", *options, "-o", folder / "out").stderr
