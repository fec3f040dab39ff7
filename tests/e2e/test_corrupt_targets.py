"""A damaged stack or file gives a cut stack, and never a crash, a hang or an invented frame."""

import os
import random
import re
import shutil
from pathlib import Path

import pytest

from harness import STACKPAUSE, build, need, run, stackpause, wait_until
from naming_support import garble, sections
from stack_checks import THREAD_START, check_chain, sample_process

ROUNDS = int(os.environ.get("STACKPAUSE_GARBLE_ROUNDS", 25))
STAY = r"stay;(?:_*(?:libc_)?pause;|_*sched_yield(?:@plt)?;)*"
# What is left of each stack.
REMAINS = {
    "letters": "smash;" + STAY,
    "zeros": "smash;" + STAY,
    "noise": "smash;" + STAY,
    "pointers": "smash;" + STAY,
    "loop": "(?:recurse;){1,2}loop;" + STAY,
    "signal_loop": r"(?:\[signal handler called\];){1,2}handler;" + STAY,
    "wild_sp": "wild_sp;",
    "deep": "(?:recurse;){4090,4096}" + STAY,
}


@pytest.mark.parametrize("freeze", ["running", "all"])
@pytest.mark.parametrize("state", ["block", "spin"])
def test_damaged_stacks_are_cut(start, state, freeze):
    program = build("stacks/corrupt.c", "-fno-omit-frame-pointer")
    target = start(program, state, "healthy", *REMAINS)
    if state == "block":
        target.await_sleepers(len(REMAINS) + 2)
    threads = sample_process(target, "--freeze", freeze, pauses=10)
    check_chain(threads["healthy"], THREAD_START + "outer;(?:recurse;){65}" + STAY, whole=1)
    for kind, remains in REMAINS.items():
        stacks = [stack for stack in threads[kind] if stack.frames]
        assert stacks, kind
        for stack in stacks:
            assert stack.is_cut and re.fullmatch(remains, stack.frames), (kind, stack.frames[:300])
    assert target.ask() == {}


def test_listing_gives_the_limit_on_depth(start):
    target = start(build("stacks/corrupt.c", "-fno-omit-frame-pointer"), "block", "deep")
    target.await_sleepers(2)
    text = " ".join(stackpause("-p", target.pid, "-n", 3, "--idle").stdout.split())
    assert "too deep" in text and "4,096 frames" in text


def regions_of(path, *prefixes):
    return [(offset, size) for name, (_, offset, size) in sections(path).items()
            if name.startswith(prefixes)]


@pytest.mark.parametrize("flags", [[], ["-m32"]], ids=["64", "32"])
def test_garbled_unwind_tables_and_sections(start, folder, flags):
    """The loader reads none of these bytes, so the program still runs."""
    program = build("stacks/chain.c", *flags)
    original = program.read_bytes()
    regions = 4 * regions_of(program, ".eh_frame") + regions_of(program, ".debug")
    regions.append((len(original) - 4000, 4000))  # symbols and section headers
    for seed in range(ROUNDS):
        path = folder / f"chain-{seed}"
        garbled = garble(original, regions, random.Random(seed))
        path.write_bytes(garbled + original[len(garbled):regions[0][0] + 20000])
        path.chmod(0o755)
        target = start(path)
        threads = sample_process(target, "--debug-dir", folder,
                                 "--freeze", ["running", "all"][seed % 2], pauses=3)
        assert threads["blocked"].total() == 3 and target.ask() == {}, f"seed {seed}"
        target.end()


def test_unwind_rule_that_loops_for_ever(start):
    target = start(build("stacks/endless_rule.c"))
    target.await_sleepers(1)
    for freeze in ("running", "all"):
        (stack,) = sample_process(target, "--freeze", freeze, pauses=2)["endless_rule"]
        assert "with_endless_rule;" in stack.frames
        assert stack.is_cut or "main;with_endless_rule;" in stack.frames


def test_garbled_debug_file(start, folder):
    program = build("stacks/chain.c", "-fno-asynchronous-unwind-tables")
    original = program.read_bytes()
    run(need("strip"), program, "-o", folder / "chain")
    target = start(folder / "chain")
    regions = regions_of(program, ".debug") + [(0, 64), (len(original) - 4000, 4000)]
    for seed in range(ROUNDS):
        (folder / "chain.debug").write_bytes(garble(original, regions, random.Random(seed)))
        threads = sample_process(target, "--debug-dir", folder, pauses=3)
        assert threads["blocked"].total() == 3, f"seed {seed}"


def maps_of(sampler):
    return Path(f"/proc/{sampler.await_sampling()}/maps").read_text()


def test_debug_file_truncated_under_the_sampler(start, folder):
    program = build("stacks/chain.c", "-fno-asynchronous-unwind-tables")
    run(need("strip"), program, "-o", folder / "chain")
    debug_file = shutil.copy(program, folder / "chain.debug")
    target = start(folder / "chain")
    sampler = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "-i", "1ms", "--idle", "-f", "folded",
                    ready=False)
    wait_until(lambda: "chain.debug" in maps_of(sampler), "it is mapped")
    os.truncate(debug_file, 0)
    assert target.ask() == {}
    target.stdin.close()  # its exit runs code that has not been named yet
    assert b"blocked;" in sampler.stdout.read() and sampler.wait() == 0


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_library_truncated_under_the_sampler(start, folder, freeze):
    path = shutil.copy(build("stacks/plugin.c", "-shared", "-fPIC"), folder / "plugin.so")
    target = start(build("stacks/host.c"), path)
    target.await_sleepers(2)
    original = path.read_bytes()
    # The first walk comes a moment after the file is mapped: several tries land in between.
    for _ in range(5):
        sampler = start(STACKPAUSE, "-p", target.pid, "-n", 20, "-i", "1ms", "--freeze", freeze,
                        "--idle", "-f", "folded", ready=False)
        while sampler.poll() is None and "plugin.so" not in maps_of(sampler):
            pass
        os.truncate(path, 0)
        assert b"under_first;" in sampler.stdout.read() and sampler.wait() == 0

        (stack,) = sample_process(target, "--freeze", freeze)["visitor"]
        assert stack.is_cut and "under_first;" in stack.frames
        path.write_bytes(original)
