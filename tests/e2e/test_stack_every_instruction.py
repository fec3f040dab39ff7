"""At every instruction of a loop the stack is right, and libunwind's walk gives the same one.

Samples seldom land on most instructions of a prologue or a stub, so these tests step."""

import pytest

from harness import IS_ARM, build
from stack_checks import matches, only_stack, sample_process, stack_of, step_through

WITH_TABLES = ["gcc", "gcc -O0", "gcc -fuse-ld=gold -no-pie", "gcc -fcf-protection -Wl,-z,ibtplt",
               "clang"]
# These linkers write no rules for stubs, or no table to find rules by. Nor has musl any.
WITHOUT_LIVE_WALK = ["gcc -fuse-ld=lld", "gcc -fuse-ld=mold", "gcc -static", "musl-gcc",
                     "gcc -fno-asynchronous-unwind-tables -g0", "gcc -m32", "gcc -m32 -O0",
                     "gcc -m32 -static", "gcc -m32 -fuse-ld=lld", "gcc -m32 -no-pie -fuse-ld=lld",
                     "clang -m32 -fuse-ld=lld", "gcc -mbranch-protection=standard",
                     "clang -mbranch-protection=standard", "clang -mbranch-protection=none -O0",
                     "clang -mbranch-protection=none -fomit-frame-pointer",
                     "clang -mbranch-protection=standard -fno-asynchronous-unwind-tables -g0"]
THREAD_START = r"(?:\?|_*clone3?|thread_start);(?:\?|start_thread|start);"
THUNK = r"(?:__x86\.get_pc_thunk\.\w+;)?"
LOOPS = {
    "short_calls": (["stacks/hard_frames.c", "spin", "short_calls"],
                    r"outer;with_short_calls;(?:short_function;(?:(?:\w*strlen\S*|\?);)?)?"),
    "spinning": (["stacks/chain.c"],
                 r"outer;middle;inner;spin;"
                 r"(?:(?:\w*clock_gettime\S*|__kernel_vsyscall|__syscall_ret|\?);)*"),
}


def step_loop(start, toolchain, thread, steps=400, **options):
    compiler, *flags = toolchain.split()
    (source, *arguments), _ = LOOPS[thread]
    target = start(build(source, *flags, compiler=compiler), *arguments, **options)
    return step_through(target, thread, steps)


def check_whole(walk, chain):
    assert matches(stack_of(walk), THREAD_START + chain), walk


@pytest.mark.parametrize("thread", LOOPS)
@pytest.mark.parametrize("toolchain", WITH_TABLES + WITHOUT_LIVE_WALK)
def test_the_stack_is_whole_and_libunwind_agrees(start, toolchain, thread):
    walks = step_loop(start, toolchain, thread)
    for walk in walks:
        check_whole(walk, LOOPS[thread][1] + THUNK)
        assert walk["live"] in (None, walk["addresses"]), walk
    # A live walk gives up after 5 ms, which a busy machine takes from a few.
    if toolchain in WITH_TABLES and not IS_ARM:
        assert sum(not walk["live"] for walk in walks) <= len(walks) // 50


@pytest.mark.parametrize("toolchain", ["gcc", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold",
                                       "gcc -m32", "gcc -m32 -fuse-ld=lld"])
def test_a_stubs_first_call_has_a_whole_stack(start, toolchain):
    """With that variable, every call is a first one, and goes through the loader."""
    walks = step_loop(start, toolchain, "short_calls", steps=2000, env={"LD_BIND_NOT": "1"})
    assert any(len(walk["names"]) > 7 for walk in walks)
    for walk in walks:
        check_whole(walk, f"outer;with_short_calls;(?:short_function;.*)?{THUNK}")


@pytest.mark.skipif(IS_ARM, reason="libunwind is not used there")
def test_freezing_all_uses_libunwinds_walk(start):
    """Only the live walk can follow a function's rules to a stack that was not copied."""
    target = start(build("stacks/borrowed_stack.c"))
    target.await_sleepers(1)
    copied = only_stack(sample_process(target)["borrowed_stack"])
    live = only_stack(sample_process(target, "--freeze", "all")["borrowed_stack"])
    assert copied.is_cut and copied.frames.startswith("call_on_stack;answer_questions;")
    assert not live.is_cut and live.frames.endswith(";main;" + copied.frames)
