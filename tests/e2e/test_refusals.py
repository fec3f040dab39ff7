"""Bad input and missing permission get one line, with the cause and the cure."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import (BUILD, STACKPAUSE, build, covering, need_root, profile, run, stackpause,
                     wait_until)
from servers import unprivileged


def refusal(result):
    line, = result.stderr.splitlines()
    assert line.startswith("stackpause: ") and not result.stdout
    return line


@pytest.fixture
def target(start):
    return start(build("sampling/crowd.c"), 0, 2)


@pytest.mark.parametrize("options, words", [
    ("-n 0", ["-n", "1"]), ("-n -5", ["-5"]), ("-n 1.5", ["1.5"]), ("-i fast", ["fast", "ms"]),
    ("-i 1us", ["100"]), ("-d 0", ["-d"]), ("-d nan", ["nan"]), ("-t (", ["("]),
    ("--only waiting", ["waiting", "lock"]), ("--freeze some", ["some", "running"]),
    ("-f xml", ["xml", "json"]), ("--by file", ["file", "site"]), ("--top 0", ["--top"]),
    ("-top 5", ["--top"]), ("-only=lock", ["--only"]), ("–n 5", ["dash"]),
    ("-d 100 ms", ["'ms'", "quotes"]), ("-n=0", ["'0'"]),
    ("-o /missing/flame.SVG", [".svg", ".html"]),
])
def test_wrong_usage(target, options, words):
    line = refusal(stackpause("-p", target.pid, *options.split(), status=2))
    assert all(word in line for word in words)


@pytest.mark.parametrize("arguments, status, cure", [
    ("help", 2, "--help"), ("record -p 1", 2, "leave it out"), ("-- A=/b true", 127, "env"),
    ("-- saved_on_windows", 127, "./"), ("-- ./saved_on_windows", 127, "CRLF"),
    ("-f json report a.sp", 2, "before the options"),
    ("dump", 2, "dump -p PID"), ("top -o a.txt", 2, "not apply to top"),
    ("--output=~/a.txt -- true", 125, "$HOME"), ("-- /dev/null", 126, "chmod +x"),
])
def test_words_that_are_no_command(folder, arguments, status, cure):
    script = folder / "saved_on_windows"
    script.write_bytes(b"#!/bin/sh\r\ntrue\r\n")
    script.chmod(0o755)
    assert cure in refusal(stackpause(*arguments.split(), status=status, cwd=folder))


def test_wrong_usage_starts_no_command(folder):
    stackpause("-i", "fast", "--", "touch", folder / "ran", status=125)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("text", ["2ms", "2MS", "2 ms", "0.002", "0.002s", "2000us", "2000µs"])
def test_durations_as_people_type_them(target, text):
    assert profile("-p", target.pid, "-n", 1, "-i", text)["interval_seconds"] == 0.002


@pytest.mark.parametrize("text, meaning", [("10", "10 seconds"), ("10m", "10 minutes")])
def test_an_interval_that_was_probably_meant_in_ms_is_explained_at_once(start, target, text,
                                                                        meaning):
    sampler = start(STACKPAUSE, "-p", target.pid, "-i", text, ready=False, stderr=subprocess.STDOUT)
    assert f"every {meaning}; for milliseconds, write -i 10ms" in sampler.read_line()


@pytest.mark.parametrize("text", ["10s", "10min", "0.01"])
def test_an_interval_that_is_plainly_meant_gets_no_remark(text):
    assert "milliseconds" not in stackpause("-i", text, "--", "true").stderr


@pytest.mark.parametrize("form", ["{},{}", "{} {}", "{}\n{}\n", "{}, {}", "{}\r\n{}"])
def test_pids_as_other_tools_print_them(start, target, form):
    pids = [target.pid, start(*target.args).pid]
    for arguments in ([form.format(*pids)], form.format(*pids).split()):
        result = profile("-n", 1, "-p", *arguments)
        assert {thread["pid"] for thread in result["threads"]} == set(pids)


def test_no_such_process():
    beyond = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert "no process has pid" in refusal(stackpause("-p", beyond, status=1))


def test_its_own_pid():
    assert "itself" in refusal(run("sh", "-c", f"exec {STACKPAUSE} -p $$", status=1))


def test_a_zombie(start):
    zombie = start("true", ready=False)
    wait_until(lambda: zombie.states() == ["Z"], "it has exited")
    line = refusal(stackpause("-p", zombie.pid, status=1))
    assert "zombie" in line and str(os.getpid()) in line


def test_a_kernel_thread(target, folder):
    need_root("to make a process of ours look like one")
    stat = Path(f"/proc/{target.pid}/task/{target.pid}/stat")
    fields = stat.read_text().split()
    fields[8] = str(0x200000)
    (folder / "stat").write_text(" ".join(fields))
    line = refusal(stackpause("-p", target.pid, under=covering(stat, folder / "stat"), status=1))
    assert "kernel thread" in line


def test_another_users_process(target, folder):
    need_root("to be two users")
    program = shutil.copy(STACKPAUSE, folder)
    line = refusal(run(program, "-p", target.pid, "-t", "a b", status=1, **unprivileged(folder)))
    assert "another user" in line and line.endswith(f"sudo {program} -p {target.pid} -t 'a b'")


def test_a_process_that_is_not_dumpable(start, folder):
    user = unprivileged(folder)
    target = start(build("safety/awkward.c"), "undumpable", **user)
    line = refusal(run(shutil.copy(STACKPAUSE, folder), "-p", target.pid, status=1, **user))
    assert "not dumpable" in line and "sudo" in line


def test_root_without_the_capability_is_not_told_to_use_sudo(target):
    need_root("to give up a capability")
    line = refusal(stackpause("-p", target.pid, under=("setpriv", "--bounding-set=-sys_ptrace"),
                              status=1))
    assert "--cap-add SYS_PTRACE" in line and "sudo" not in line


def test_a_seccomp_filter(target):
    under = (BUILD / "tools/deny", "ptrace")
    assert "seccomp" in refusal(stackpause("-p", target.pid, under=under, status=1))
    assert "seccomp" in refusal(stackpause("--", "true", under=under, status=125))
