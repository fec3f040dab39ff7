"""C++, Rust, Go and generated code have whole stacks, with names that a person can read."""

import contextlib
import os
import re
from collections import Counter
from pathlib import Path

import pytest

from harness import (TARGETS, WITHOUT_PERF, build, build_go, line_of, need, need_root, profile, run,
                     stackpause)
from stack_checks import THREAD_START, VDSO, check_chain, sample_process, stack_of, step_through

SOURCES = TARGETS / "stacks"
ANY = r"(?:[^;]+;)*"
GO_OUTER = r"runtime\.goexit;main\.main\.(?:func|gowrap)\d;main\.outer;"
IN_NODE = ANY + r"node::Start[^;]*;" + ANY


def listing(target, *options):
    text = stackpause("-p", target.pid, "-n", 20, "-i", "1ms", "--idle", *options).stdout
    return " ".join(text.split())


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cpp_names_are_shortened_for_display_only(start, compiler):
    target = start(build("stacks/templates.cpp", compiler=compiler))
    target.await_sleepers(2)
    check_chain(sample_process(target)["blocked"],
                THREAD_START + ANY + r"shop::Queue<std::map<[^;]+>::take\([^;]+\);" + ANY, whole=1)
    assert "shop::Queue<…>::take templates.cpp:" in listing(target, "-t", "blocked")
    (site,) = profile("-p", target.pid, "-n", 2, "--idle", "--focus", "Queue<std::map<")["sites"]
    assert re.fullmatch(r"shop::Queue<std::map<.*basic_string.*>::take\(.+\)", site["function"])


def test_rust(start, folder):
    run(need("rustc"), "-O", "-g", SOURCES / "chain.rs", "-o", folder / "chain")
    target = start(folder / "chain")
    target.await_sleepers(2)
    threads = sample_process(target, pauses=100)
    outer = THREAD_START + ANY + r"chain::outer[^;]*;"
    check_chain(threads["blocked"], outer + "<chain::Blocked as chain::Stay>::stay;" + ANY)
    check_chain(threads["spinning"], outer + "<chain::Spinning as chain::Stay>::stay;" + ANY)
    assert "chain::Blocked::stay chain.rs:" in listing(target, "-t", "blocked")


def is_in_go_scheduler(stack):
    """Every 10 ms the spinning goroutine yields. A sample that is torn there has one frame."""
    return re.match(r"runtime\.(?!goexit)|gogo;|.*;runtime\.morestack", stack.frames)


@pytest.fixture(params=[[], ["-ldflags=-s -w"]], ids=["whole", "stripped"])
def go_chain(request, start):
    # A preempted goroutine's thread is in the scheduler, and not in the chain.
    return start(build_go("stacks/chain.go", *request.param), env={"GODEBUG": "asyncpreemptoff=1"})


def test_go_at_every_instruction_around_the_vdso(go_chain):
    stacks = Counter(filter(lambda stack: not is_in_go_scheduler(stack),
                            map(stack_of, step_through(go_chain, "spinning", 8000))))
    in_now = rf"time\.Now;(?:time\.runtimeNow;)?(?:time\.now;{ANY})?"
    check_chain(stacks, GO_OUTER + rf"main\.spin;(?:{in_now})?", whole=1)


def test_go(go_chain):
    target = go_chain
    threads = sample_process(target, pauses=100)
    check_chain(threads["blocked"], GO_OUTER + r"main\.block;" + ANY)
    in_program = Counter({stack: count for stack, count in threads["spinning"].items()
                          if not is_in_go_scheduler(stack)})
    check_chain(in_program, GO_OUTER + rf"main\.spin;(?:time\.[^;]+;)*{VDSO}", whole=0.9)
    text = listing(target, "-t", "blocked")
    assert f"main.outer chain.go:{line_of('stacks/chain.go', 'stay')}" in text


@pytest.mark.parametrize("mode, linker", [("exe", "bfd"), ("pie", "lld")])
def test_go_that_is_stripped_and_linked_with_c(start, mode, linker):
    """Then Go's code does not begin where .text does."""
    program = build_go("stacks/chain.go", f"-buildmode={mode}",
                       f"-ldflags=-s -w -linkmode=external -extldflags=-fuse-ld={linker}", cgo=True)
    threads = sample_process(start(program), pauses=20)
    assert "runtime.bgsweep" in threads, "a goroutine that has no thread"
    check_chain(threads["blocked"], GO_OUTER + r"main\.block;" + ANY, whole=0.5)


@contextlib.contextmanager
def perf_map_of(process):
    path = Path(f"/tmp/perf-{process.pid}.map")
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def start_node(start, folder, *flags):
    return start(need("node"), "--no-turbo-inlining", "--no-concurrent-recompilation", *flags,
                 SOURCES / "chain.js", cwd=folder)


def busy_stacks(target):
    (stacks,) = sample_process(target, "-t", target.pid, pauses=100).values()
    return stacks


def test_node_is_named_from_its_map(start, folder):
    target = start_node(start, folder, "--perf-basic-prof")
    with perf_map_of(target):
        check_chain(busy_stacks(target), IN_NODE + "outer;middle;spin;", 0.9)
        assert "spin chain.js" in listing(target, "-t", target.pid)


def test_node_without_a_map_is_walked_and_says_what_to_do(start, folder):
    target = start_node(start, folder)
    check_chain(busy_stacks(target), IN_NODE + r"(?:\[jit\];){3}", 0.9)
    assert "--perf-basic-prof" in listing(target, "-t", target.pid)


def test_code_that_is_generated_after_the_launch_is_found():
    script = "for (const began = Date.now(); Date.now() - began < 2000; );"
    result = profile("--", need("node"), "-e", script, under=WITHOUT_PERF)
    assert result["quality"]["complete_stacks_percent"] > 70


def test_map_of_another_user_is_ignored(start, folder):
    need_root("to give a file away")
    target = start_node(start, folder)
    with perf_map_of(target) as path:
        path.write_text("1000 7fffffff0000 planted\n")
        assert "planted" in listing(target, "-t", target.pid)
        os.chown(path, 12345, 12345)
        assert "planted" not in listing(target, "-t", target.pid)


def test_java(start, folder):
    run(need("jcmd", "javac"), "-d", folder, SOURCES / "Chain.java")
    target = start("java", "-XX:+PreserveFramePointer", "-Xcomp", "-XX:-Inline",
                   "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Chain::*",
                   "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "Chain", cwd=folder)
    with perf_map_of(target):
        run("jcmd", target.pid, "Compiler.perfmap")
        Path(f"/tmp/.java_pid{target.pid}").unlink()
        threads = sample_process(target, "--native", pauses=50)
    outer = THREAD_START + ANY + r"Chain\.outer\(boolean\);Chain\.middle\(boolean\);"
    check_chain(threads["blocked"], outer + r"Chain\.block\(\);" + ANY)
    check_chain(threads["spinning"], outer + r"Chain\.spin\(\);" + ANY, whole=0.9)
