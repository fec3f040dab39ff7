"""Frames that are hard to walk through give the true chain, or a cut one."""

import re

import pytest

from harness import build, line_of, stackpause, wait_until
from stack_checks import (LIBC, PAUSE, READ, THREAD_START, VDSO, Stack, check_chain, matches,
                          only_stack, sample_process, sample_stacks)
from waiting import settle

OUTER = THREAD_START + "outer;"
HANDLER = r"interrupted;\[signal handler called\];handler;"
CHAINS = {
    "alloca": OUTER + "with_alloca;",
    "alignment": OUTER + "with_alignment;",
    "large_frame": OUTER + "with_large_frame;",
    "switch": OUTER + "with_switch;",
    "cold_part": OUTER + "with_cold_part;rarely;",
    "last_call": OUTER + "with_last_call;never_returns;",
    "signal": OUTER + "with_signal;" + HANDLER,
    "siginfo": OUTER + "with_siginfo;" + HANDLER,
    "alternate_stack": OUTER + "with_alternate_stack;" + HANDLER,
    "coroutine": rf"(?:{LIBC}|__start_?context|makecontext);coroutine;",
    "stale_call": OUTER + "with_stale_call;twice_called;",
    "stale_call_only": OUTER + "with_stale_call_only;twice_called;",
}
# Without rbp, the size of these frames is unknown, and no call on the stack settles it.
MAY_BE_CUT_ASLEEP = {"stale_call", "stale_call_only"}
YIELD = rf"(?:(?:_*sched_yield(?:@plt)?|{LIBC}|__x86\.get_pc_thunk\.\w+);)*{VDSO}"

TOOLCHAINS = ["gcc", "gcc -O0", "gcc -fno-omit-frame-pointer -fstack-clash-protection", "clang",
              "clang -O0", "gcc -static", "musl-gcc", "gcc -m32",
              "gcc -mbranch-protection=standard", "clang -mbranch-protection=standard"]


def start_frames(start, toolchain, *arguments):
    compiler, *flags = toolchain.split()
    return start(build("stacks/hard_frames.c", *flags, compiler=compiler), *arguments)


def kinds_for(toolchain):
    return [kind for kind in CHAINS if (kind, toolchain) != ("coroutine", "musl-gcc")]


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_blocked_beyond_a_hard_frame(start, toolchain):
    kinds = kinds_for(toolchain)
    target = start_frames(start, toolchain, "block", *kinds)
    target.await_sleepers(len(kinds) + 1)
    in_place = sample_process(target)
    frozen = sample_process(target, "--freeze", "all")
    for kind in kinds:
        check_chain(frozen[kind], CHAINS[kind] + "stay;" + READ, whole=1)
        whole, read = only_stack(frozen[kind]), only_stack(in_place[kind])
        if read.is_cut and kind in MAY_BE_CUT_ASLEEP:
            assert whole.frames.endswith(";" + read.frames) and "stay;" in read.frames
        else:
            assert read == Stack(whole.frames, is_cut=False)


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_running_beyond_a_hard_frame(start, toolchain):
    kinds = kinds_for(toolchain)
    threads = sample_process(start_frames(start, toolchain, "spin", *kinds), pauses=10)
    for kind in kinds:
        check_chain(threads[kind], CHAINS[kind] + "stay;" + YIELD, whole=1)


@pytest.mark.parametrize("toolchain", [
    "gcc", "gcc -O0", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold", "gcc -static", "musl-gcc",
    "gcc -fno-asynchronous-unwind-tables -g0", "gcc -m32", "gcc -m32 -fuse-ld=lld",
])
def test_prologues_epilogues_and_stubs(start, toolchain):
    threads = sample_process(start_frames(start, toolchain, "spin", "short_calls"), pauses=300)
    callee = rf"(?:(?:\w*strlen\w*(?:@plt)?|{LIBC}|__x86\.get_pc_thunk\.\w+);)?"
    check_chain(threads["short_calls"], OUTER + f"with_short_calls;(?:short_function;{callee})?")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_frame_that_is_made_page_by_page_without_tables(start, compiler):
    flags = "-fstack-clash-protection -fno-asynchronous-unwind-tables -g0"
    target = start_frames(start, f"{compiler} {flags}", "block", "large_frame")
    target.await_sleepers(2)
    check_chain(sample_process(target)["large_frame"], CHAINS["large_frame"] + "stay;" + READ, 1)


def test_a_deep_stack_is_whole_at_once_without_a_visible_guard(start):
    target = start(build("stacks/unguarded.c"))
    settle(target.pid)
    threads = sample_process(target, pauses=1)
    for name in ("lower", "upper", "usual"):
        check_chain(threads[name], OUTER + "(?:descend;){200}" + PAUSE, whole=1)


def test_brief_views_keep_the_call_that_a_signal_interrupted(start):
    source = "stacks/reentered.c"
    target = start(build(source))
    target.await_sleepers(1)
    check_chain(sample_process(target)["reentered"],
                r".*;main;_*malloc_stats;.*write;.*\[signal handler called\];handler;"
                r"\w*malloc\w*;.*", 1)
    listing, tree = (stackpause("-p", target.pid, "-n", 2, "--idle", *view,
                                env={"COLUMNS": "160", "LC_ALL": "C.UTF-8"}).stdout
                     for view in ([], ["--by", "tree"]))
    assert f"handler reentered.c:{line_of(source, 'wait')}" in listing
    assert re.search(r"← \[signal handler called\] ← _*malloc_stats [^←]*"
                     rf"← main reentered.c:{line_of(source, 'hold')}\n", listing)
    assert re.search(r"main → _*malloc_stats → \[signal handler called\] → handler → \w*malloc",
                     tree)


def check_first_instruction(name, first_frame, *command):
    """A sample that was torn, anywhere in the same code, is a lone frame too, but a cut one."""
    wait_until(lambda: any(matches(stack, f"(?:{first_frame});")
                           for stack in sample_stacks("-i", "500us", "--", *command)[name]),
               "a whole stack is seen there")


@pytest.mark.parametrize("toolchain", ["gcc", "musl-gcc", "gcc -m32"])
def test_a_thread_that_has_not_run_yet_has_a_whole_stack(toolchain):
    compiler, *flags = toolchain.split()
    check_first_instruction("newborn", rf"{LIBC}|_*clone3?",
                            build("stacks/newborn.c", *flags, compiler=compiler))


def test_so_has_a_program():
    check_first_instruction("true", r"ld-linux-\S+\+0x[0-9a-f]+|_start",
                            "sh", "-c", "for i in $(seq 200); do /bin/true; done")
