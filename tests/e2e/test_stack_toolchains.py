"""Stacks are whole, and have no frame that was not there, however the program was built."""

import pytest

from harness import build
from stack_checks import (LIBC, READ, THREAD_START, VDSO, check_chain, only_stack,
                          sample_process)

CHAIN = THREAD_START + "outer;middle;inner;"
BLOCKED = CHAIN + "block;" + READ
# Without frames of its own: a stub, or 32-bit code's way to learn its address.
STUB = r"(?:(?:clock_gettime@plt|\*ABS\*\S*@plt|__x86\.get_pc_thunk\.\w+);)?"
SPINNING = CHAIN + rf"spin;(?:(?:_*clock_gettime\w*|__syscall_ret|{LIBC});){{0,3}}{VDSO}{STUB}"

TOOLCHAINS = [
    "gcc -O0", "gcc -O1", "gcc -O2", "gcc -O3 -flto", "gcc -fno-omit-frame-pointer",
    "gcc -fuse-ld=gold -no-pie", "gcc -fuse-ld=lld", "gcc -fuse-ld=mold", "gcc -static",
    "gcc -static-pie -O0", "gcc -fno-plt -fcf-protection", "gcc -fcf-protection -Wl,-z,ibtplt",
    "gcc -fno-asynchronous-unwind-tables", "gcc -fno-asynchronous-unwind-tables -O0",
    "gcc -fno-asynchronous-unwind-tables -g0",
    "clang -O0", "clang -O1 -fno-omit-frame-pointer", "clang -O2 -no-pie -fuse-ld=mold",
    "clang -O3 -flto -fuse-ld=lld",
    "musl-gcc", "musl-gcc -O0", "musl-gcc -static",
    "gcc -m32", "gcc -m32 -O0", "gcc -m32 -static", "clang -m32 -fuse-ld=lld",
    *(f"{compiler} {frames} -mbranch-protection={protection}" for compiler in ("gcc", "clang")
      for frames in ("-fomit-frame-pointer", "-fno-omit-frame-pointer")
      for protection in ("none", "standard")),
    "gcc -mbranch-protection=pac-ret+leaf+b-key",
    "gcc -mbranch-protection=standard -fno-asynchronous-unwind-tables -fno-unwind-tables",
    "gcc -mbranch-protection=standard -fno-asynchronous-unwind-tables -fno-unwind-tables -g0",
]


def start_chain(start, toolchain):
    compiler, *flags = toolchain.split()
    target = start(build("stacks/chain.c", *flags, compiler=compiler))
    target.await_sleepers(2)
    return target


@pytest.mark.parametrize("toolchain", TOOLCHAINS)
def test_whole_chain(start, folder, toolchain):
    target = start_chain(start, toolchain)
    for without_debug_files in ([], ["--debug-dir", folder]):
        threads = sample_process(target, *without_debug_files, pauses=100)
        check_chain(threads["blocked"], BLOCKED)
        check_chain(threads["spinning"], SPINNING)


@pytest.mark.parametrize("toolchain", ["gcc -O2", "gcc -O0", "gcc -fno-omit-frame-pointer",
                                       *(each for each in TOOLCHAINS if "-mbranch" in each)])
def test_freezing_all_gives_the_same_stacks_for_blocked_threads(start, toolchain):
    target = start_chain(start, toolchain)
    in_place = sample_process(target)
    frozen = sample_process(target, "--freeze", "all")
    for thread in ("blocked", "chain"):
        assert only_stack(in_place[thread]) == only_stack(frozen[thread])
        assert not only_stack(frozen[thread]).is_cut
    check_chain(frozen["blocked"], BLOCKED)
    check_chain(frozen["spinning"], SPINNING)
