"""Compares sampled stacks with the chain of calls that a target is known to be in."""

import json
import re
from collections import Counter, defaultdict, namedtuple

from harness import BUILD, IS_ARM, STACKPAUSE, run

# `frames` is a string of names, outermost first, each followed by ";".
Stack = namedtuple("Stack", "frames is_cut")

LIBC = r"(?:libc\.so\.6|libc\.so|ld-musl-\w+\.so\.1)\+0x[0-9a-f]+"
THREAD_START = rf"(?:{LIBC}|_*clone3?|thread_start);(?:{LIBC}|start_thread|start);"
VDSO = r"(?:(?:\[vdso\]\+0x[0-9a-f]+|__vdso_\w+|clock_gettime|__kernel_\w+);)*"
# Beneath a call that can be cancelled, in musl and from glibc 2.41 on.
CANCELLABLE = rf"(?:(?:{LIBC}|_*syscall_cp\w*|__cp_\w+|sccp|\w*_syscall_cancel\w*);)*"
# glibc's have inlined parts, if its debug file is there. On arm64 they can end in a tail call.
LEAST = 0 if IS_ARM else 1
READ = rf"(?=.)(?:_*(?:libc_)?read;){{{LEAST},2}}{CANCELLABLE}{VDSO}"
PAUSE = rf"(?=.)(?:_*(?:libc_)?pause;){{{LEAST},}}{CANCELLABLE}"


def sample_stacks(*arguments, prefix=(), sampler=STACKPAUSE, **options):
    """Maps each thread's name to a Counter of its Stacks."""
    folded = run(*prefix, sampler, "--idle", "-f", "folded", "-o", "-", *arguments,
                 errors="replace", **options).stdout
    threads = defaultdict(Counter)
    for line in folded.split("\n")[:-1]:
        text, count = line.rsplit(" ", 1)
        thread, *frames, _ = text.split(";")
        names = "".join(f"{name};" for name in frames if name != "[cut]")
        threads[thread][Stack(names, "[cut]" in frames)] += int(count)
    return threads


def sample_process(process, *options, pauses=5, **run_options):
    return sample_stacks("-p", process.pid, "-n", pauses, "-i", "1ms", *options, **run_options)


def step_through(process, thread, steps):
    """What tests/tools/single_step.c finds at each of a named thread's next instructions."""
    (tid,) = (tid for tid, name in process.threads("comm").items() if name == f"{thread}\n")
    lines = run(BUILD / "tools/single_step", process.pid, tid, steps).stdout.splitlines()
    walks = [json.loads(line) for line in lines]
    assert len(walks) == steps and len({walk["addresses"][0] for walk in walks}) > 15
    return walks


def stack_of(walk):
    return Stack("".join(f"{name};" for name in reversed(walk["names"])), walk["is_cut"])


def matches(stack, chain):
    return not stack.is_cut and re.fullmatch(chain, stack.frames)


def check_chain(stacks, chain, whole=0.97):
    """That share of the stacks match `chain`. The rest are marked as cut, and have only frames
    that a whole stack has there. A thread that got no CPU in time has no stack to judge."""
    read = Counter({stack: count for stack, count in stacks.items() if stack.frames})
    assert read, stacks
    right = Counter({stack: count for stack, count in read.items() if matches(stack, chain)})
    assert right.total() >= whole * read.total(), (read - right).most_common(3)
    outer_parts = {stack.frames[:end.end()] for stack in right
                   for end in re.finditer(";", stack.frames)}
    for stack in read - right:
        assert stack.is_cut, stack
        assert any(re.fullmatch(chain, outer + stack.frames) for outer in outer_parts), stack


def only_stack(stacks):
    (stack,) = stacks
    return stack
