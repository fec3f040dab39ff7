"""stackpause in a namespace, in a sandbox or under a limit: a right result, or the true cause."""

import os
import shlex
import signal
import subprocess

import pytest

from harness import STACKPAUSE, WITHOUT_COPYING, build, covering, need_root, run, stackpause
from waiting import settle


def test_without_process_vm_readv_the_stacks_are_the_same(start):
    target = start(build("waits/framework.c"))
    settle(target.pid)

    def waits(under):
        result = stackpause("dump", "-p", target.pid, "-f", "folded", under=under)
        return sorted(result.stdout.splitlines())

    assert waits(WITHOUT_COPYING) == waits(()) and ";run_latcher;" in "".join(waits(()))
    spinner = start(build("sampling/crowd.c"), 1, 0)
    folded = stackpause("-p", spinner.pid, "-n", 5, "-f", "folded", under=WITHOUT_COPYING).stdout
    assert ";descend" * 30 in folded


def test_where_no_memory_can_be_read_the_cause_is_named():
    need_root("to cover a file in /proc")
    under = (*WITHOUT_COPYING, *covering("/proc/$$/task/$$/mem", os.devnull))
    errors = stackpause("--", "true", under=under, status=125).stderr
    assert "process_vm_readv fails (Function not implemented)" in errors
    assert "SYS_PTRACE" not in errors


def test_a_kernel_that_does_not_show_system_calls_is_named(folder):
    """As under gVisor, a thread's folder has its status but no file named syscall."""
    need_root("to cover a folder in /proc")
    script = f'cp /proc/$$/status {folder} && mount --bind {folder} /proc/$$/task/$$ && exec "$@"'
    result = stackpause("--", "true", under=("unshare", "-m", "sh", "-c", script, "-"), status=125)
    assert "gVisor" in result.stderr and "SYS_PTRACE" not in result.stderr


@pytest.mark.parametrize("arguments, status", [("-p 1 -n 1", 1), ("-- sleep 0.05", 125)])
def test_the_proc_of_an_outer_namespace_is_refused_with_a_cure_that_works(arguments, status):
    need_root("to make a PID namespace")

    def inside(command):
        return ("unshare", "-pf", "bash", "-c", f"{command}; exit $?")

    result = run(*inside(f"{shlex.quote(str(STACKPAUSE))} {arguments}"), status=status)
    assert "another PID namespace" in result.stderr and not result.stdout
    cured = run(*inside(result.stderr.rpartition(": ")[2].strip()))
    assert (cured.stdout + cured.stderr).startswith(("bash (pid 1)", "sleep"))


def limited(options):
    return ("sh", "-c", f'ulimit {options} && exec "$@"', "-")


@pytest.mark.parametrize("kilobytes", [16000, 24000, 32000, 48000])
def test_a_limit_on_memory_gets_a_message_and_leaves_the_command_unharmed(kilobytes):
    result = stackpause("--", "sh", "-c", "sleep 0.2; ulimit -v; exit 7",
                        under=limited(f"-v {kilobytes}"), status=7)
    assert result.stdout == f"{kilobytes}\n" and "ulimit" in result.stderr


def test_a_soft_limit_on_memory_binds_only_the_command():
    result = stackpause("--", "sh", "-c", "sleep 0.2; ulimit -v", under=limited("-S -v 24000"))
    assert result.stdout == "24000\n" and "ulimit" not in result.stderr
    assert "clock_nanosleep" in result.stderr


@pytest.mark.parametrize("own_status, status", [(7, 7), (0, 125)])
def test_a_command_outlives_a_sampler_that_dies(start, own_status, status):
    front = start(STACKPAUSE, "--", "sh", "-c", f"read word; echo $word; exit {own_status}",
                  ready=False, stderr=subprocess.PIPE)
    os.kill(front.await_sampling(), signal.SIGKILL)
    assert b"the sampler has died (Killed)" in front.stderr.readline()
    front.stdin.write(b"unharmed\n")
    assert (front.read_line(), front.wait()) == ("unharmed", status)
