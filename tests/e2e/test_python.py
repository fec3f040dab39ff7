"""Python's frames, waits and holders. scripts/matrix sets TARGET_PYTHON to other versions."""

import collections
import functools
import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import (STACKPAUSE, TARGETS, Process, build, gained, line_of, margin, need,
                     need_file, need_root, notes, profile, run, stackpause, thread_files,
                     wait_until)
from waiting import (STRIPPED, ask_so_far, await_children, by_name, check_waits, dump, flowing,
                     holder_names, settle, site_at, threads_at_rest)

PYTHON = os.environ.get("TARGET_PYTHON", "/usr/bin/python3")
BUSY_PAUSES = int(os.environ.get("BUSY_PAUSES", 10000))
BLOCKED, SCENES = "python/blocked.py", "python/scenes.py"


@functools.lru_cache(maxsize=None)
def config(name):
    return run(PYTHON, "-c", f"import sysconfig; print(sysconfig.get_config_var('{name}'))"
               ).stdout.strip()


def minor():
    return int(config("VERSION").split(".")[1])


@pytest.fixture(scope="module")
def blocked():
    with Process(PYTHON, "-B", TARGETS / BLOCKED) as target:
        settle(target.pid)
        yield target


@pytest.fixture
def scene(start):
    return lambda name, under=(), python=PYTHON, **options: start(
        *under, python, "-B", TARGETS / SCENES, name, **options)


def python_frames(thread):
    return [[frame["function"], frame["file"], frame["line"]] for frame in thread["frames"]
            if frame["language"] == "python"]


def functions(thread):
    return [frame["function"] for frame in thread["frames"]]


@pytest.mark.parametrize("options", [[], ["--all-frames"], ["--freeze", "none"]], ids=" ".join)
def test_blocked_stacks_equal_pythons_own(blocked, options):
    truth = blocked.ask()
    threads = threads_at_rest(blocked, *STRIPPED, *options)
    assert len(truth) == 21
    assert {name: python_frames(threads[name]) for name in truth} == truth
    # libffi's callers are found by a register that only a stop reads.
    assert {name for name, thread in threads.items() if thread["cut"]} <= {"callback"}
    assert ("_PyEval_EvalFrameDefault" in functions(threads["deep"])) == ("--all-frames" in options)


def test_each_wait_is_classed_at_the_users_line(blocked):
    threads = threads_at_rest(blocked, *STRIPPED)
    check_waits(threads, BLOCKED, {
        "holder": ("sleep", "timer"), "rlock": ("lock", "rlock"), "lock": ("lock", "lock"),
        "queue": ("sync", "queue"), "simple": ("sync", "queue"), "future": ("sync", "future"),
        "event": ("sync", "event" if minor() >= 11 else "condvar"),
        "condition": ("sync", "condvar"), "semaphore": ("sync", "semaphore"),
        "barrier": ("sync", "barrier"), "join": ("join", "thread"), "socket": ("io", "net"),
        "loop": ("io", "poll"), "coroutine": ("sleep", "timer"), "callback": ("sleep", "signal")})
    holders = holder_names(threads)
    assert holders == {"rlock": "holder", "join": "holder"}


def test_an_executors_worker_is_idle_at_once(blocked):
    sites = profile("-p", blocked.pid, "-n", 1, "--thread", "worker")["sites"]
    assert [(site["function"], site["idle"]) for site in sites] == [("_worker", True)]


def test_native_frames_lie_between_pythons(blocked):
    frames = threads_at_rest(blocked, "--freeze", "all")["callback"]["frames"]
    parts = [frame["function"] if frame["language"] else re.match(r"\w+", frame["module"])[0]
             for frame in frames]
    parts = [part for part, inner in zip(parts, [None, *parts]) if part != inner]
    assert parts[:10] == ["libc", "libffi", "_ctypes", "compare", "_ctypes", "libffi", "libc",
                          "libffi", "_ctypes", "sort"]


def test_native_gives_the_interpreters_frames(blocked):
    threads = threads_at_rest(blocked, "--native")
    both = threads_at_rest(blocked, "--all-frames")
    for name, thread in threads.items():
        assert thread["frames"] == [each for each in both[name]["frames"] if not each["language"]]
    assert "_PyEval_EvalFrameDefault" in functions(threads["holder"])
    assert (threads["rlock"]["class"], threads["rlock"]["language"]) == ("sync", None)


def test_sleepers_are_not_woken(blocked):
    settle(blocked.pid)
    before = thread_files(blocked.pid, "schedstat")
    profile("-p", blocked.pid, "-n", 20)
    assert thread_files(blocked.pid, "schedstat") == before


def test_rules_match_python_frames_and_hidden_ones(blocked, folder):
    (folder / "rules").write_text("skip language=python function=*withdraw\n"
                                  "own file=runners.py\n"
                                  "lock:mine function=await_event\n"
                                  "sync:hidden function=_PyEval_EvalFrameDefault call=recv*\n")
    threads = threads_at_rest(blocked, "--rules", folder / "rules")
    assert threads["holder"]["function"].endswith("__init__")
    assert Path(threads["loop"]["file"]).name == "runners.py"
    assert (threads["event"]["class"], threads["event"]["kind"]) == ("lock", "mine")
    assert threads["socket"]["kind"] == "hidden"
    assert "_PyEval_EvalFrameDefault" not in functions(threads["socket"])


def test_recordings_views_and_exports_have_the_lines(blocked, folder):
    live = profile("-p", blocked.pid, "-n", 3, "--save", folder / "run.sp")
    read = json.loads(stackpause("report", folder / "run.sp", "-f", "json").stdout)
    assert read["sites"] == live["sites"]
    assert site_at(read, BLOCKED, "rlock", "lock")["language"] == "python"
    for view in (["--by", "line"], ["--raw", 1000]):
        assert "with rlock:" in stackpause("report", folder / "run.sp", *view).stdout
    for name in ("html", "folded", "speedscope", "pprof"):
        stackpause("report", folder / "run.sp", "-f", name, "-o", folder / name)
        content = (folder / name).read_bytes()
        assert b"take_rlock" in (gzip.decompress(content) if name == "pprof" else content)


# Below work(), with each caller's line.
BUSY_CALLS = {
    "calls": {"a1": "a1(i)", "b1": "b1(i)"}, "a1": {"a2": "return a2(x)"},
    "a2": {"a3": "return a3(x)"}, "b1": {"b2": "return b2(x)"},
    "generators": {"c1": "for _ in c1():", "d1": "sum(d1())"}, "c1": {"c2": "yield from c2()"},
    "d1": {"b2": "yield b2(i)"}, "__init__": {"a3": "self.x = a3(x)"},
    "through_c": {"b1": "max(i, 1, key=b1)", "__init__": "Made(i)", "fail": "fail(i)"},
    "work": dict.fromkeys(["calls", "generators", "through_c"], "phase()"),
}


def is_possible(frames, source):
    """`frames` are innermost first. A cut stack must be the inner end of a possible one."""
    ours = [(name.split(".")[-1], line) for name, file, line in frames if file.endswith("busy.py")]
    others = [Path(file).name for _, file, _ in frames[len(ours):]]
    return others == ["threading.py"] * len(others) and all(
        BUSY_CALLS.get(caller, {}).get(callee) == source[(line or 1) - 1].strip()
        for (callee, _), (caller, line) in zip(ours, ours[1:]))


def test_running_stacks_are_possible_and_shares_are_right(start):
    target = start(PYTHON, "-B", TARGETS / "python/busy.py")
    before = wait_until(lambda: len(found := target.ask()) == 3 and found, "each phase has run")
    stacks = profile("-p", target.pid, "--thread", "busy", "-n", BUSY_PAUSES, "-i", "400us",
                     "--by", "stack", "--top", 100000)["stacks"]
    truth = gained(before, target.ask())
    source = (TARGETS / "python/busy.py").read_text().splitlines()
    assert [python_frames(stack) for stack in stacks
            if not is_possible(python_frames(stack), source)] == []
    whole = [stack for stack in stacks if not stack["cut"]]
    assert all("work" in functions(stack) for stack in whole)
    assert sum(stack["samples"] for stack in stacks if stack["cut"] in ("bad-frame", "moved")
               ) < BUSY_PAUSES / 200
    total = sum(stack["seconds"] for stack in whole)
    for phase, seconds in truth.items():
        shown = sum(stack["seconds"] for stack in whole if phase in functions(stack))
        assert shown / total == pytest.approx(seconds / sum(truth.values()), abs=0.04)


def test_code_at_a_reused_address_has_its_own_name(scene):
    stacks = profile("-p", scene("recycle").pid, "-n", 500, "-i", "1ms", "--by", "stack", "--top",
                     1000)["stacks"]
    seen = collections.Counter()
    for stack in stacks:
        for name, file, line in python_frames(stack):
            if re.fullmatch(r"f\d", name):
                assert (file, line) in {(f"<{name[1]}>", int(name[1]) + step) for step in (1, 2)}
                seen[name] += stack["samples"]
    assert len(seen) == 9
    assert max(seen.values()) / seen.total() < 1 / 9 + margin(1 / 9, seen.total())


def test_a_contended_rlock_has_its_holder(scene):
    report = profile("-p", scene("rlock").pid, "-n", 60, *STRIPPED)
    site = site_at(report, SCENES, "deposit", "lock")
    assert (site, site["kind"]) == (report["sites"][0], "rlock")
    assert site["holders"][0]["line"] == line_of(SCENES, "audit")
    assert site["holders"][0]["percent"] > 80


def test_the_gil_has_its_holder(scene):
    target = scene("gil", env={**os.environ, "PYTHON_GIL": "1"})
    site = site_at(profile("-p", target.pid, "-n", 60, *STRIPPED), SCENES, "tick", "lock")
    assert (site["kind"], site["object"]) == ("gil", "the GIL")
    assert (site["holders"][0]["class"], site["holders"][0]["line"]) == (
        "running", line_of(SCENES, "hog"))
    assert site["holders"][0]["percent"] > 80


def test_two_rlocks_deadlock(scene):
    target = scene("deadlock")
    settle(target.pid)
    [cycle] = dump("-p", target.pid)["deadlocks"]
    assert [(member["line"], member["kind"]) for member in cycle] == [
        (line_of(SCENES, name), "rlock") for name in ("pay", "refund")]
    assert [member["holder_tid"] for member in cycle] == [member["tid"] for member in cycle[::-1]]


def test_a_plain_locks_holder_is_not_guessed(scene):
    target = scene("plain_deadlock")
    settle(target.pid)
    report = dump("-p", target.pid)
    assert (report["deadlocks"], holder_names(by_name(report))) == ([], {})
    assert "cannot be ruled out" in flowing(stackpause("dump", "-p", target.pid).stdout)


def test_a_blocking_call_in_an_asyncio_handler_comes_first(scene):
    top = profile("-p", scene("handler").pid, "-n", 60)["sites"][0]
    assert (top["class"], top["function"], top["line"]) == (
        "sleep", "look_up", line_of(SCENES, "look_up"))


def test_garbage_gives_a_cut_stack(scene):
    threads = threads_at_rest(scene("garbage"))
    for name in ("zeros", "noise", "ones", "code"):
        assert threads[name]["cut"] == "bad-frame", name
        assert functions(threads[name])[-1] == "inner", name
        assert threads[name]["line"] == line_of(SCENES, "inner")


def test_fork_exec_and_multiprocessing(start):
    names = {"forked", "forked-in-c", "execed", "subprocess", "fork", "spawn", "forkserver"}
    sampler = start(STACKPAUSE, "-f", "json", "-o", "-", "--idle", "--raw", 1000, "-i", "100ms",
                    "--", "sh", "-c",
                    f'exec {PYTHON} -B {TARGETS / SCENES} family >/dev/null', ready=False)
    sampler.await_sampling()

    def resting():
        return {thread["name"] for thread in ask_so_far(sampler)["raw"]
                if thread["line"] == line_of(SCENES, "rest")}
    wait_until(lambda: resting() == names, "each child is seen at rest")


def test_in_a_container(scene):
    need_root("to make a PID namespace")
    wrapper = scene("deadlock", under=[need("unshare"), "--pid", "--mount-proc", "--kill-child"])
    [pid] = await_children(wrapper.pid)
    settle(pid)
    [cycle] = dump("-p", pid)["deadlocks"]
    assert [member["line"] for member in cycle] == [line_of(SCENES, "pay"),
                                                    line_of(SCENES, "refund")]


def test_a_thread_in_two_interpreters(scene):
    frames = python_frames(threads_at_rest(scene("interpreters"))["guest"])
    assert frames[:2] == [["<module>", frames[0][1], 2], [
        "enter_other_interpreter", str(TARGETS / SCENES), line_of(SCENES, "enter")]]


def library():
    return need_file(f"{config('LIBDIR')}/libpython{config('LDVERSION')}.so.1.0")


def check_embedded(thread):
    ours = [frame["function"] for frame in thread["frames"]
            if frame["language"] or (frame["file"] or "").endswith("embedded.c")]
    assert ours == ["plugin", "<module>", "run_plugin", "script", "<module>", "run_script", "main"]
    assert not [name for name in functions(thread) if re.match("_?Py(?!CFuncPtr)", name)]
    assert (thread["function"], thread["line"]) == ("plugin", 4)


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_embedded_in_another_program(start, linking):
    flags = [library(), f"-Wl,-rpath,{config('LIBDIR')}"] if linking == "shared" else [
        need_file(f"{config('LIBPL')}/libpython{config('LDVERSION')}.a"), "-no-pie", "-rdynamic",
        "-fno-lto", "-lm", "-lz", "-lexpat"]
    target = start(build("python/embedded.c", *flags),
                   env={**os.environ, "PYTHONHOME": config("prefix")})
    check_embedded(threads_at_rest(target, "--freeze", "all")["embedded"])


def test_loaded_while_it_is_sampled(start):
    target = start(build("python/embedded.c", f'-DLATE="{library()}"'),
                   env={**os.environ, "PYTHONHOME": config("prefix")})
    sampler = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "-f", "json", ready=False)
    sampler.await_sampling()
    wait_until(lambda: ask_so_far(sampler)["sites"], "it has been read without Python")
    target.stdin.write(b"\n")
    wait_until(lambda: [site for site in ask_so_far(sampler)["sites"]
                        if (site["function"], site["class"]) == ("plugin", "sleep")], "it is seen")


@pytest.mark.parametrize("claimed, words", [(0x036300f0, "cannot read Python 3.99,"),
                                            (0x030c00a1, "cannot read pre-release Python 3.12,"),
                                            (0x030900f0, "does not keep its threads")])
def test_another_version_gives_native_frames_and_one_note(scene, folder, claimed, words):
    """Debian's own, with another number in Py_Version."""
    program = Path(shutil.copy("/usr/bin/python3", folder / "python3"))
    address = int(re.search(r"(\w+) R Py_Version", run("nm", "-D", program).stdout)[1], 16)
    offset = next(address - int(start, 16) + int(at, 16) for at, start, size in re.findall(
        r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", program).stdout)
        if 0 <= address - int(start, 16) < int(size, 16))
    with program.open("r+b") as file:
        file.seek(offset)
        file.write(claimed.to_bytes(4, "little"))
    target = scene("deadlock", python=program)
    settle(target.pid)
    report = dump("-p", target.pid)
    assert not any(python_frames(thread) or thread["cut"] for thread in report["dump"])
    [note] = notes(report, "interpreter")
    assert words in note
