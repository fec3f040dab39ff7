"""Sleepers whose return address, on arm64, is in a register that /proc does not show."""

import pytest

from harness import IS_ARM, build, line_of, profile
from stack_checks import Stack, only_stack, sample_process
from waiting import STRIPPED, settle, threads_at_rest

LEAVES = "stacks/leaves.c"
PROVED = ["direct", "two_calls", "tail_call", "old_frames", "rwlock", "flock"]
KINDS = [*PROVED, "alloca", "first"]
TOOLCHAINS = ["gcc", "clang -DTAKES_ADDRESS", "gcc -mbranch-protection=none -O0",
              "gcc -mbranch-protection=none -static", "gcc -mbranch-protection=none -fno-plt",
              "gcc -mbranch-protection=standard -fomit-frame-pointer",
              "clang -mbranch-protection=standard", "clang -mbranch-protection=none -O0",
              "clang -mbranch-protection=none -fomit-frame-pointer -fuse-ld=lld"]


def start_leaves(start, toolchain):
    compiler, *flags = toolchain.split()
    kinds = KINDS + ["pointer"] * ("-DTAKES_ADDRESS" in flags)
    target = start(build(LEAVES, *flags, compiler=compiler), *kinds)
    settle(target.pid)
    return target, kinds


def turns(target):
    names = target.threads("comm")
    return {names[tid].strip(): int(text.split()[2])
            for tid, text in target.threads("schedstat").items()}


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_a_stack_read_in_place_is_the_true_one_or_is_cut(start, toolchain):
    target, kinds = start_leaves(start, toolchain)
    in_place = sample_process(target, "--freeze", "none")
    frozen = sample_process(target, "--freeze", "all")
    for kind in kinds:
        whole, read = only_stack(frozen[kind]), only_stack(in_place[kind])
        assert not whole.is_cut
        if read.is_cut:
            assert whole.frames.endswith(";" + read.frames), kind
            assert kind != "rwlock" and (kind not in PROVED or toolchain != "gcc")
        else:
            assert read == Stack(whole.frames, is_cut=False), kind


@pytest.mark.parametrize("toolchain", TOOLCHAINS[:2])
def test_one_stop_gives_the_line_where_it_cannot_be_proved(start, toolchain):
    target, kinds = start_leaves(start, toolchain)
    before = turns(target)
    result = profile("-p", target.pid, "-n", 100, "-i", "10ms", "--idle", *STRIPPED)
    most = {site["line"] for site in result["sites"] if site["samples"] > 50}
    assert {line_of(LEAVES, kind) for kind in kinds if kind != "tail_call"} <= most
    settle(target.pid)
    # A stop takes two turns on a CPU: one to come to it, and one to go back to sleep. If it
    # is preempted in between, that passes for a new wait.
    gained = {name: count - before[name] for name, count in turns(target).items()}
    assert all(gained[kind] == 0 for kind in PROVED if kind != "two_calls"), gained
    assert max(gained.values()) <= (15 if IS_ARM else 0), gained


def test_a_dump_waits_for_that_stop(start):
    target, kinds = start_leaves(start, "gcc")
    threads = threads_at_rest(target)
    assert {kind: threads[kind]["line"] for kind in kinds if kind != "tail_call"} == {
        kind: line_of(LEAVES, kind) for kind in kinds if kind != "tail_call"}
