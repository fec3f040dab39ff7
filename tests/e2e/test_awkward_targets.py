"""The sampler keeps time, and tells the truth, whatever state the target is in."""

import os
import shutil
import signal

import pytest

import harness
from harness import (STACKPAUSE, WITHOUT_PERF, build, covering, gained, margin, need, need_root,
                     notes, run, wait_until)
from waiting import ask_so_far, read_report

AWKWARD = "safety/awkward.c"
both_modes = pytest.mark.parametrize("freeze", ["running", "all"])


def profile(*arguments, **options):
    return harness.profile("--by", "function", "--idle", *arguments, **options)


def threads_in(result, function):
    return sum(row["threads"] for row in result["rows"] if row["function"] == function)


def sample_busy(target, *options, **how):
    result = profile("-p", target.pid, "-n", 100, "-i", "4ms", *options, **how)
    assert result["pauses"] == 100
    assert threads_in(result, "keep_busy") > 0.8
    assert not target.tracers()
    return result


@both_modes
def test_a_thread_in_state_d_is_read_in_place(start, freeze):
    target = start(build(AWKWARD), "vfork")
    wait_until(lambda: "D" in target.states(), "it is in vfork")
    result = sample_busy(target, "--freeze", freeze)
    # Any other thread may be caught in a page fault.
    site, = [site for site in result["sites"] if site["function"] == "wait_in_vfork"]
    assert site["states"]["D"] == 100


@both_modes
def test_a_thread_that_slips_into_state_d(start, freeze):
    sample_busy(start(build(AWKWARD), "slip"), "--freeze", freeze)


@both_modes
def test_a_main_thread_that_has_exited(start, freeze):
    target = start(build(AWKWARD), "headless")
    wait_until(lambda: "Z" in target.states(), "the main thread has exited")
    assert len(sample_busy(target, "--freeze", freeze)["threads"]) == 1


@both_modes
def test_thousands_of_short_lived_threads(start, freeze):
    result = sample_busy(start(build(AWKWARD), "churn"), "--freeze", freeze)
    assert len(result["threads"]) > 3


@both_modes
@pytest.mark.parametrize("state", ["exec", "thread-exec"])
def test_exec_again_and_again(state, freeze):
    result = profile("-i", "300us", "--freeze", freeze, "--", build(AWKWARD), state, 100, status=42)
    assert threads_in(result, "finish") > 0


def test_memory_whose_reading_never_returns(start):
    need_root("for userfaultfd")
    # Its poll() may read the page first, and then hangs in the fault. Either way we do too.
    target = start(build(AWKWARD), "trap")
    wait_until(lambda: target.states().count("R") == 1, "only the busy thread runs")
    assert notes(sample_busy(target), "stuck")


@pytest.mark.parametrize("under", [(), ("prlimit", "--nofile=32:32")],
                         ids=["files kept open", "files opened anew"])
def test_a_reused_pid_is_not_followed(start, under):
    """A file of /proc that is kept open dies with its process. Others show the impostor."""
    need_root("to choose a pid")
    parent = start(build("safety/pid_reuse.c"))
    pid = parent.ask()
    # In our session, or its group would be an orphan, which Ctrl-Z does not stop.
    sampler = start(*under, STACKPAUSE, "-p", pid, "-d", "1h", "-f", "json", ready=False,
                    start_new_session=False, preexec_fn=os.setpgrp)
    sampler.await_sampling()
    # Start times are counted in ticks, and five pauses outlast one.
    wait_until(lambda: ask_so_far(sampler)["pauses"] >= 5, "it has seen the original")
    # No pause may find the pid unused.
    sampler.send_signal(signal.SIGTSTP)
    os.waitid(os.P_PID, sampler.pid, os.WSTOPPED)
    assert parent.ask("replace") == pid
    sampler.send_signal(signal.SIGCONT)
    result = read_report(sampler)
    assert [(thread["pid"], thread["name"]) for thread in result["threads"]] == [(pid, "original")]
    assert notes(result, "exited") and sampler.wait() == 0


@pytest.mark.parametrize("tracer", ["strace -f -o /dev/null -p", "gdb -q -nx -ex continue -p"])
def test_a_target_that_another_tool_traces(start, tracer):
    need(tracer.split()[0])
    target = start(build("sampling/crowd.c"), 1, 2)
    other = start(*tracer.split(), target.pid, ready=False)
    wait_until(lambda: all(f"TracerPid:\t{other.pid}\n" in text and "State:\tt" not in text
                           for text in target.threads("status").values()), "it runs under that")
    target.await_sleepers(3)
    result = profile("-p", target.pid, "-n", 50, "-i", "2ms", under=WITHOUT_PERF)
    assert threads_in(result, "sleep_long") == pytest.approx(2)
    assert "Detach gdb or strace" in notes(result, "not-stopped")[0]
    assert target.tracers() == {other.pid}


def test_more_threads_and_libraries_than_descriptors(start, folder):
    run("gcc", "-shared", "-o", folder / "empty.so", "-xc", "/dev/null")
    copies = [shutil.copy(folder / "empty.so", f"{folder}/{number}.so") for number in range(100)]
    target = start(build("sampling/crowd.c"), 1, 300, env={"LD_PRELOAD": ":".join(copies)})
    target.await_sleepers(301)
    result = profile("-p", target.pid, "-n", 30, under=("prlimit", "--nofile=48:48"))
    assert threads_in(result, "sleep_long") == pytest.approx(300)
    assert threads_in(result, "spin") > 0.9


def test_one_unreadable_child_among_many(start):
    program = build(AWKWARD)
    weak = ("setpriv", "--bounding-set=-sys_ptrace") if os.geteuid() == 0 else ()
    shell = start(*weak, "sh", "-c",
                  f"exec 3<&0; {program} undumpable <&3 & {program} plain <&3; wait")
    assert shell.read_line() == "ready"
    result = profile("-p", shell.pid, "-c", "-n", 50, "-i", "4ms", under=weak)
    assert threads_in(result, "keep_busy") == pytest.approx(1, abs=0.2)
    assert result["classes"]["running"]["threads"] == pytest.approx(2, abs=0.1)
    assert "brief threads" not in [thread["name"] for thread in result["threads"]]
    assert notes(result, "denied")


def test_missed_pauses_are_counted_and_not_made_up_for(start):
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    target = start("taskset", "-c", cores, build("sampling/crowd.c"), 16)
    result = profile("-p", target.pid, "-d", "1s", "-i", "1ms")
    missed = result["quality"]["missed_pauses"]
    assert missed > 0 and notes(result, "missed")
    # A slow pause ends within an interval, which is counted only once it is over. That leaves a
    # fraction at the end, and another where the schedule starts afresh after attaching.
    uncounted = result["wall_seconds"] / 0.001 - result["pauses"] - missed
    assert -0.001 < uncounted < 2
    assert result["classes"]["running"]["threads"] == pytest.approx(16, abs=0.1)


def test_a_queued_thread_is_stopped_once_per_turn(start):
    theirs, ours = (("taskset", "-c", core) for core in harness.two_cores())
    hashers = [start(*theirs, "md5sum", "/dev/zero", ready=False) for _ in range(9)]

    def hashed():
        return [int(each.threads("io").popitem()[1].split()[1]) for each in hashers]
    wait_until(lambda: min(hashed()) > 1 << 20, "all are at work")
    before = hashed()
    result = profile("-p", hashers[0].pid, "-d", "2s", "-i", "500us", under=ours)
    own, *others = (now - then for now, then in zip(hashed(), before))
    assert own > min(others) / 3
    assert result["classes"]["running"]["threads"] == pytest.approx(1, abs=0.01)


def test_a_kernel_without_schedstat(start):
    need_root("to hide a file of /proc")
    hide = covering("/proc/$$/schedstat", "/dev/null")
    target = start(build("sampling/phases.c"), 4000)
    before = target.ask()
    result = profile("-p", target.pid, "-t", "subject", "-n", 600, "-i", "4ms", under=hide)
    truth = gained(before, target.ask())
    assert not result["threads"][0]["queued_seconds"]
    assert all(threads_in(result, name) > 0 for name in ("compute", "fetch", "pass_gate", "rest"))
    for name, nanoseconds in truth.items():
        share = nanoseconds / sum(truth.values())
        assert result["classes"][name]["threads"] == pytest.approx(share, abs=margin(share, 600))


@pytest.mark.parametrize("born", ["threads", "processes"])
def test_none_is_missed_whose_creator_fell_asleep_during_the_pause(start, born):
    target = start(build("sampling/chain_of_births.c"))
    sampler = start(STACKPAUSE, "-p", target.pid, "-c", "-i", "1ms", "-d", "1h", "-f", "json",
                    ready=False)
    sampler.await_sampling()
    for total in range(21, 162, 20):
        target.ask(f"{born[0]}20")
        wait_until(lambda: sum(thread["name"] in ("link", "chain_of_births")
                               for thread in ask_so_far(sampler)["threads"]) == total,
                   f"all {total} are seen")
