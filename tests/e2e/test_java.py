"""Java's frames, waits and holders. scripts/matrix puts other JDKs first on the PATH."""

import collections
import functools
import gzip
import json
import os
import re
from pathlib import Path

import pytest

from harness import (STACKPAUSE, TARGETS, Process, gained, line_of, margin, need, profile, run,
                     scratch_folder, stackpause, topics, wait_until)
from waiting import (STRIPPED, ask_so_far, by_name, check_waits, dump, flowing, holder_names,
                     site_at)

BLOCKED, BUSY, SCENES = "java/Blocked.java", "java/Busy.java", "java/Scenes.java"
BUSY_PAUSES = int(os.environ.get("BUSY_PAUSES", 1000))
WAITS = {
    "holder": ("sleep", "timer"), "monitor": ("lock", "monitor", "Blocked$Ledger"),
    "lock": ("lock", "lock", "ReentrantLock"), "reader": ("lock", "rwlock"),
    "writer": ("lock", "rwlock"), "waiter": ("sync", "condvar"), "join": ("join", "thread"),
    "queue": ("sync", "queue"), "future": ("sync", "future"), "latch": ("sync", "barrier"),
    "semaphore": ("sync", "semaphore"), "selector": ("io", "poll"), "socket": ("io", "net"),
    "deep": ("sync", "park"), "inlined": ("sync", "park"), "pay": ("lock", "lock"),
    "refund": ("lock", "monitor", "java.lang.Object"), "initialiser": ("lock", "initialiser"),
    "static": ("lock", "monitor", "Blocked.class")}
HOLDERS = {"java": "main", "monitor": "holder", "lock": "holder", "reader": "holder",
           "join": "holder", "static": "holder", "pay": "refund", "refund": "pay"}
# These pass through other waits first.
LATE = ("inlined", "pay", "refund", "initialiser")
MODES = ["-Xint", "-Xcomp -XX:TieredStopAtLevel=1", "-XX:+UseG1GC -Xbatch", "-XX:+UseParallelGC",
         "-XX:+UseZGC -XX:+DisableExplicitGC", "-XX:+UseShenandoahGC",
         "-XX:+UseSerialGC -XX:-UseCompressedOops",
         *filter(None, os.environ.get("JAVA_MODES", "").split(","))]


@functools.lru_cache(maxsize=None)
def classes():
    folder = scratch_folder()
    run(need("java", "jstack", "javac"), "-d", folder, *(TARGETS / "java").glob("*.java"))
    return folder


def java(*arguments):
    return Process("java", "-XX:+UnlockExperimentalVMOptions", "-XX:-UsePerfData", "-Xmx512m",
                   "-cp", classes(), *arguments)


def java_frames(thread):
    return [(frame["function"], Path(frame["file"] or "").name, frame["line"] or 0)
            for frame in thread["frames"] if frame["language"] == "java"]


def await_blocked(target, *options):
    """A JVM is never wholly at rest."""
    def look():
        threads = by_name(dump("-p", target.pid, *STRIPPED, *options))
        return all(name in threads and threads[name]["state"] == "S" and java_frames(threads[name])
                   and (name not in LATE or threads[name]["kind"] == wait[1])
                   for name, wait in WAITS.items()) and threads
    return wait_until(look, "its threads are blocked")


def ask_jstack(target):
    """Gives each thread's frames, and the holder of what it waits to lock."""
    text = run("jstack", "-l", target.pid, env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout
    Path(f"/tmp/.java_pid{target.pid}").unlink()
    blocks = dict(re.findall(r'^"(.*?)" #(.*?)(?=^"|^JNI global)', text, re.M | re.S))
    frames = {name: [(function, file or None, int(line or 0))
                     for function, file, line in re.findall(
                         r"\tat ([^(]+)\((?:.*?/)?(?:(\w+\.java)|[\w ]+)(?::(\d+))?\)", block)
                     if not re.search(r"\$\$Lambda|LambdaForm\$", function)]
              for name, block in blocks.items()}
    owners = {lock: name for name, block in blocks.items()
              for lock in re.findall(r"\t- (?:locked )?<(\w+)>", block)}
    return frames, {name: owners[lock] for name, block in blocks.items() for lock in re.findall(
        r"- (?:waiting to lock|parking to wait for) +<(\w+)>", block) if lock in owners}


@pytest.mark.parametrize("mode", MODES)
def test_stacks_waits_and_owners_equal_jstacks(mode):
    with java(*mode.split(), "Blocked", "deadlock") as target:
        threads = await_blocked(target)
        # A new waiter for a monitor wakes to try again, at first every millisecond.
        [cycle] = wait_until(lambda: dump("-p", target.pid)["deadlocks"], "both have come to rest")
        frames, owners = ask_jstack(target)
    names = {*WAITS, "main", "executor", "fork-join", "a name far longer than the kernel’s"}
    for name in names:
        assert [(function, file if line else None, line)
                for function, file, line in java_frames(threads[name])] == frames[name], name
        assert not threads[name]["cut"], name
    check_waits(threads, BLOCKED, WAITS)
    assert holder_names(threads) == HOLDERS == {**owners, "join": "holder", "java": "main"}
    assert sorted(member["kind"] for member in cycle) == ["lock", "monitor"]
    if "-Xcomp" in mode:
        assert any(frame["inlined"] for frame in threads["inlined"]["frames"] if frame["language"])


def test_what_zgc_may_have_moved_is_unknown_and_never_wrong():
    with java("-XX:+UseZGC", "Blocked", "deadlock") as target:
        threads = await_blocked(target)
    check_waits(threads, BLOCKED,
                {name: wait[:2] for name, wait in WAITS.items() if name != "join"})
    holders = {name: holder for name, holder in holder_names(threads).items() if name != "java"}
    assert holders.items() <= HOLDERS.items()


@pytest.fixture(scope="module")
def blocked():
    with java("Blocked", "deadlock") as target:
        await_blocked(target)
        yield target


def test_idle_threads_are_folded(blocked):
    report = profile("-p", blocked.pid, "-n", 20, *STRIPPED)
    idle = [site["function"] for site in report["sites"] if site["idle"]]
    assert "java.util.concurrent.ThreadPoolExecutor.getTask" in idle
    assert [name for name in idle if name.startswith("java.util.concurrent.ForkJoinPool.")]
    assert "holders" in topics(report), "the writer waits for a reader, who is not recorded"
    listing = stackpause("-p", blocked.pid, "-n", 3, *STRIPPED).stdout
    assert int(re.search(r"(\d+) × the runtime's own service threads", listing)[1]) >= 8


def test_native_frames_lie_around_javas(blocked):
    frames = await_blocked(blocked)["selector"]["frames"]
    parts = [frame["language"] or frame["module"] for frame in frames]
    assert [part for part, inner in zip(parts, [None, *parts]) if part != inner] == [
        "libc.so.6", "libnio.so", "java", "libc.so.6"]
    assert not [frame for thread in dump("-p", blocked.pid, "--native")["dump"]
                for frame in thread["frames"] if frame["language"]]


def test_recordings_and_exports_have_the_lines(blocked, folder):
    live = profile("-p", blocked.pid, "-n", 3, "--save", folder / "run.sp")
    assert json.loads(stackpause("report", folder / "run.sp", "-f", "json").stdout
                      )["sites"] == live["sites"]
    assert site_at(live, BLOCKED, "monitor", "lock")["language"] == "java"
    for name in ("html", "folded", "speedscope", "pprof"):
        stackpause("report", folder / "run.sp", "-f", name, "-o", folder / name)
        content = (folder / name).read_bytes()
        assert b"Blocked.enter" in (gzip.decompress(content) if name == "pprof" else content)


@pytest.mark.parametrize("lock", ["monitor", "lock"])
def test_a_pool_behind_one_lock(lock):
    with java("-XX:+UseSerialGC", "-Xmn8m", "Scenes", lock) as target:
        report = profile("-p", target.pid, "-n", 100, "-i", "5ms", *STRIPPED)
    site = report["sites"][0]
    assert (site["kind"], site["line"]) == (lock, line_of(SCENES, lock))
    assert site["threads"] == pytest.approx(3, abs=0.6)
    assert site["holders"][0]["line"] == line_of(SCENES, "audit")
    assert site["holders"][0]["percent"] > 60
    assert not report["deadlocks"]


def test_a_collection_is_its_own_kind_and_a_stall(folder):
    with java("-XX:+UseG1GC", "Scenes", "collect") as target, Process(
            STACKPAUSE, "-p", target.pid, "-f", "json", "-i", "5ms", "-d", "1h", "--by", "stall",
            "--save", folder / "run.sp", ready=False) as sampler:
        sampler.await_sampling()
        wait_until(lambda: ask_so_far(sampler)["pauses"] > 5, "it has begun")
        seconds = target.ask()
        report = wait_until(lambda: [stall for stall in ask_so_far(sampler)["stalls"]
                                     if stall["ended"]] and ask_so_far(sampler),
                            "the stall is over")
    kinds = {"gc", "safepoint"} if 'version "11.' in run("java", "-version").stderr else {"gc"}
    assert report["stalls"][0]["kind"] in kinds
    assert report["stalls"][0]["seconds"] == pytest.approx(seconds, rel=0.2, abs=0.05)
    stopped = {site["function"]: site for site in report["sites"] if site["kind"] in kinds}
    assert {"Scenes.main", "Scenes.spin", "Scenes.audit"} <= set(stopped)
    assert stopped["Scenes.spin"]["holders"]


def test_a_mounted_virtual_thread_is_seen_and_the_rest_are_mentioned():
    if int(re.search(r"\d+", run(need("java"), "--version").stdout)[0]) < 21:
        with java("Scenes", "monitor") as target:
            assert "virtual-threads" not in topics(profile("-p", target.pid, "-n", 2))
        return
    with java("Scenes", "virtual") as target:
        report = wait_until(lambda: (found := profile("-p", target.pid, "-n", 20))["sites"][0][
            "function"] == "Scenes.spin" and found, "it runs")
    assert "virtual-threads" in topics(report)


# Who may call whom, in Busy.java.
BUSY_CALLS = {
    "work": {"calls", "shapes", "garbage", "loaded", "charge"}, "calls": {"a1", "b1", "seed"},
    "garbage": {"fail"}, "fail": {"fail"},
    "a1": {"a2"}, "b1": {"b2"}, "shapes": {"area"}, "Square.area": {"a2"}, "Circle.area": {"b2"},
    "loaded": {"applyAsInt", "seed"}, **{f"Plugin{n}.applyAsInt": {f"step{n}"} for n in range(10)}}


def is_possible(frames, source):
    """`frames` are innermost first. A cut stack must be the inner end of a possible one."""
    ours = [(re.sub(r"^Busy[.$]", "", name), line) for name, _, line in frames
            if name.startswith("Busy")]
    return all(
        (callee := inner.split(".")[-1]) in BUSY_CALLS.get(caller, ())
        and re.sub(r"step\d", "step0", callee) + "(" in source[line - 1]
        and (callee[:4] != "step" or inner[:7] == caller[:7])
        for (inner, _), (caller, line) in zip(ours, ours[1:]))


def test_running_stacks_are_possible_and_shares_are_right():
    apart = [f"-XX:CompileCommand=dontinline,Busy::{name}"
             for name in ("calls", "shapes", "garbage", "loaded", "a1", "b2")]
    with java("-XX:CompileCommand=quiet", *apart, "-Xmn8m", *os.environ.get("JAVA_GC", "").split(),
              "Busy") as target:
        before = target.ask()
        stacks = profile("-p", target.pid, "--thread", "busy", "-n", BUSY_PAUSES, "-i", "5ms",
                         "--by", "stack", "--top", 100000)["stacks"]
        truth = gained(before, target.ask())
    source = (TARGETS / BUSY).read_text().splitlines()
    assert [java_frames(stack) for stack in stacks
            if not is_possible(java_frames(stack), source)] == []
    whole = [stack for stack in stacks if not stack["cut"] and stack["frames"]]
    seconds = collections.Counter()
    for stack in whole:
        names = {name for name, _, _ in java_frames(stack)}
        assert "Busy.work" in names
        seconds.update({phase: stack["seconds"] for phase in truth if f"Busy.{phase}" in names})
    running = [stack for stack in stacks if stack["class"] == "running" and stack["frames"]]
    cut = sum(stack["samples"] for stack in running if stack["cut"])
    assert cut < 0.05 * sum(stack["samples"] for stack in running)
    for phase, spent in truth.items():
        assert seconds[phase] / seconds.total() == pytest.approx(
            spent / sum(truth.values()), abs=0.025 + margin(0.4, BUSY_PAUSES)), phase
    assert len({name for stack in stacks for name, _, _ in java_frames(stack)
                if "Plugin" in name and "apply" in name}) == 10


def test_an_unknown_jvm_gives_native_frames_and_one_note(folder):
    (folder / "vm.c").write_text('#include <unistd.h>\n'
                                 'int JNI_GetCreatedJavaVMs(void) { return 0; }\n'
                                 'int main(void) { return usleep(300000); }\n')
    run("gcc", "-g", "-rdynamic", folder / "vm.c", "-o", folder / "vm")
    listing = flowing(stackpause("--", folder / "vm").stderr)
    assert listing.count("a JVM other than HotSpot") == 1
    assert "main vm.c:3" in listing
