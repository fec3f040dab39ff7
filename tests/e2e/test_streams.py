"""Standard streams that are closed, full, or no longer read."""

import contextlib
import json
import os
import signal
import subprocess

import pytest

import scene
from harness import PATIENCE, STACKPAUSE, build, stackpause, wait_until

STREAMS = {"save": ("--save", "-"), "every": ("--every", "10ms", "-f", "json")}


@pytest.fixture
def target(start):
    return start(build("sampling/crowd.c"), 0, 2)


@pytest.fixture
def start_on_full_pipe(start):
    """Gives the process, and a function that reads all that it writes."""
    with contextlib.ExitStack() as files:
        def start_on_pipe(*arguments, blocks=True, takes_errors=False):
            reading, writing = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
            reader = files.enter_context(open(reading, "rb"))
            filled = os.write(writing, bytes(1 << 22))
            os.set_blocking(reading, True)
            os.set_blocking(writing, blocks)
            process = start(STACKPAUSE, *arguments, ready=False, stdout=writing,
                            stderr=writing if takes_errors else subprocess.PIPE)
            os.close(writing)
            return process, lambda: reader.read()[filled:]
        yield start_on_pipe


def test_a_stalled_reader_outlasts_neither_d_nor_a_signal(target, start_on_full_pipe):
    """They run side by side, since each gives its reader three seconds.

    A single result that nobody has cancelled waits for longer, as a pager needs.
    """
    samplers = {}
    for stream, options in STREAMS.items():
        for ending in None, signal.SIGINT, signal.SIGTERM:
            for takes_errors in False, True:
                sampler, _ = start_on_full_pipe("-p", target.pid, "-i", "50ms", *options, "-d",
                                                "1h" if ending else "200ms",
                                                takes_errors=takes_errors)
                samplers[stream, ending, takes_errors] = sampler
                if ending:
                    sampler.await_sampling()
                    sampler.send_signal(ending)
    paged, read = start_on_full_pipe("-p", target.pid, "-n", 1, "-d", "1h")
    ended, _ = start_on_full_pipe("-p", target.pid, "-d", "1h")
    ended.await_sampling()
    ended.terminate()
    assert ended.wait(PATIENCE) == 1
    assert b"1 pause" in read() and paged.wait() == 0
    for case, sampler in samplers.items():
        assert sampler.wait(PATIENCE) == 1, case
        if sampler.stderr:
            errors = sampler.stderr.read().decode()
            assert errors.count("its reader has stopped reading") == 1, case
            assert ("crowd" in errors) == (case[0] == "save"), case


@pytest.mark.parametrize("blocks", [True, False], ids=["blocking", "non-blocking"])
@pytest.mark.parametrize("stream", STREAMS)
def test_a_slow_reader_holds_nothing_up_and_loses_nothing(target, start_on_full_pipe, folder,
                                                          stream, blocks):
    other = ("-o", folder / "a.json", "-o", "-") if stream == "every" else ("-o", folder / "a.json")
    sampler, read = start_on_full_pipe("-p", target.pid, "-n", 10**6, *STREAMS[stream], *other,
                                       blocks=blocks)
    sampler.await_sampling()

    def pauses_in(text):
        if stream == "every":
            return sum(json.loads(line)["pauses"] for line in text.split("\n")[:-1])
        return json.loads(text or "{}").get("pauses", 0)

    def has_sampled():
        if stream == "save":
            sampler.send_signal(signal.SIGUSR2)
        return pauses_in((folder / "a.json").read_text()) >= 10

    wait_until(has_sampled, "it has sampled with the pipe full")
    target.end()
    written = read()
    assert sampler.wait() == 0
    if stream == "save":
        written = stackpause("report", "-f", "json", input=written, text=False).stdout
    assert pauses_in(written.decode()) == pauses_in((folder / "a.json").read_text())


def closing(*descriptors):
    return lambda: [os.close(each) for each in descriptors]


@pytest.mark.parametrize("closed", [(2,), (0, 2), (1, 2)], ids=str)
def test_no_file_takes_the_place_of_a_closed_stream(folder, closed):
    """The first recording gets a warning while -o is open, and the second ends the run."""
    whole = scene.shop().save(folder / "cut.sp").read_text()
    (folder / "cut.sp").write_text(whole[:len(whole) // 2])
    for name in "bad.sp", "a.txt":
        (folder / name).write_text("precious")
    stackpause("report", "cut.sp", "bad.sp", "-o", "a.txt", cwd=folder,
               preexec_fn=closing(*closed), status=1)
    assert (folder / "a.txt").read_text() == "precious"


def test_a_command_finds_closed_what_was_closed():
    stackpause("--", "sh", "-c", "test ! -e /proc/$$/fd/0 -a ! -e /proc/$$/fd/2",
               preexec_fn=closing(0, 2))


def test_a_result_for_a_closed_output_does_not_vanish(target):
    result = stackpause("-p", target.pid, "-n", 1, preexec_fn=closing(1), status=1)
    assert "standard output: it is not open" in result.stderr and "1 pause" in result.stderr
    assert "not open" in stackpause("--help", preexec_fn=closing(1), status=1).stderr
