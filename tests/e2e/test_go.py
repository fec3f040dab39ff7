"""Goroutines and their waits. scripts/matrix puts other versions of Go first on the PATH."""

import gzip
import json
import re
from pathlib import Path

import pytest

from harness import (Process, build_go, gained, line_of, margin, notes, profile, stackpause, topics,
                     wait_until)
from waiting import by_name, dump, flowing, site_at

BLOCKED, SCENES = "go/blocked.go", "go/scenes.go"
STRIP = "-ldflags=-s -w"

# Each one's class and kind, and the reason that Go gives.
WAITS = {
    "mutex": ("lock", "mutex", "semacquire|sync.Mutex.Lock"),
    "reader": ("lock", "rwlock", "semacquire|sync.RWMutex.RLock"),
    "receive": ("sync", "channel", "chan receive"), "send": ("sync", "channel", "chan send"),
    "choose": ("sync", "select", "select"), "nap": ("sleep", "timer", "sleep"),
    "group": ("sync", "waitgroup", "semacquire|sync.WaitGroup.Wait"),
    "condition": ("sync", "condvar", "sync.Cond.Wait"), "socket": ("io", "net", "IO wait"),
    "inlined": ("sync", "channel", "chan receive"), "deep": ("sync", "channel", "chan receive")}


def is_shown_by_go(function, file):
    """Go's own traces leave out its runtime and its wrappers, and rename what it lends."""
    return not re.match(r"runtime\.|main\.main\.|.*\.runtime_", function) and file.endswith(".go")


def go_frames(thread):
    return [(frame["function"], frame["file"], frame["line"]) for frame in thread["frames"]
            if frame["language"] == "go" and is_shown_by_go(frame["function"], frame["file"])]


def ask_go(target):
    """Gives each goroutine's reason and frames, by the function that it began in."""
    found = {}
    for block in target.ask()["stacks"].split("\n\n"):
        frames = [(function, file, int(line)) for function, file, line
                  in re.findall(r"^(\S+)\(.*\)\n\t(.+):(\d+)", block, re.M)
                  if is_shown_by_go(function, file)]
        if frames:
            found[frames[-1][0]] = (re.search(r"\[([^],]+)", block)[1], frames)
    return found


@pytest.mark.parametrize("flags", [[], [STRIP]], ids=" ".join)
def test_stacks_and_reasons_equal_gos_own(start, flags):
    target = start(build_go(BLOCKED, *flags, cgo=True))
    truth = wait_until(lambda: (found := ask_go(target)) and all(
        re.fullmatch(wait[2], found.get(f"main.{name}", [""])[0]) for name, wait in WAITS.items())
        and found.get("main.foreign", [""])[0] == "syscall" and found, "each goroutine waits")
    report = dump("-p", target.pid)
    tasks = by_name(report)
    for name, wait in WAITS.items():
        task = tasks[f"main.{name}"]
        assert go_frames(task) == truth[f"main.{name}"][1]
        assert (task["class"], task["kind"], task["cut"], task["tasks"]) == (*wait[:2], None, 1)
        assert (Path(task["file"]).name, task["line"]) == ("blocked.go", line_of(BLOCKED, name))
    assert tasks["main.socket"]["object"] == f"tcp to {target.ask()['peer']}"
    assert tasks["main.mutex"]["holder_status"] == "unknown"
    assert re.fullmatch(r"blocked\+0x\w+" if flags else r"main\.ledger",
                        tasks["main.mutex"]["object"])
    assert [frame["inlined"] for frame in tasks["main.inlined"]["frames"]
            if frame["function"].startswith("main.")] == [True, True, False]
    [in_c] = [thread for thread in report["dump"] if thread["kind"] == "signal"]
    assert (go_frames(in_c), in_c["cut"], in_c["tasks"]) == (truth["main.foreign"][1], None, None)
    assert not [each for each in dump("-p", target.pid, "--native")["dump"] if each["tasks"]]


@pytest.fixture(scope="module")
def shop():
    program = build_go(SCENES, STRIP)
    with (Process(program, "downstream") as downstream,
          Process(program, "service", f"http://127.0.0.1:{downstream.ask()['port']}") as service,
          Process(program, "clients", f"http://127.0.0.1:{service.ask()['port']}", 32) as clients):
        wait_until(lambda: clients.ask()["rounds"] > 4, "the clients have queued")
        yield service, downstream


def test_a_mutex_held_across_a_call(shop, folder):
    service, downstream = shop
    report = profile("-p", service.pid, "-n", 60, "--save", folder / "run.sp")
    lock, call = report["sites"][:2]
    assert (lock["kind"], lock["line"], lock["holders"]) == ("mutex", line_of(SCENES, "stock"), [])
    assert (lock["threads"], lock["objects"]) == (pytest.approx(31, abs=1), 1)
    assert (call["line"], call["object"]) == (
        line_of(SCENES, "get"), f"tcp to 127.0.0.1:{downstream.ask()['port']}")
    assert sum(site["threads"] for site in report["sites"][2:] if not site["idle"]) < 1
    assert "growth" not in topics(report)
    assert json.loads(stackpause("report", folder / "run.sp", "-f", "json").stdout
                      )["sites"] == report["sites"]
    assert f"main.reserve scenes.go:{lock['line']}" in flowing(
        stackpause("report", folder / "run.sp").stdout.split("running")[0])
    for name in ("html", "folded", "speedscope", "pprof", "trace"):
        stackpause("report", folder / "run.sp", "-f", name, "-o", folder / name)
        content = (folder / name).read_bytes()
        assert b"main.reserve" in (gzip.decompress(content) if name == "pprof" else content)


def test_a_network_wait_leads_on_to_its_server(shop):
    service, downstream = shop
    report = profile("-p", f"{service.pid},{downstream.pid}", "-n", 60)
    holder = site_at(report, SCENES, "get", "io")["holders"][0]
    assert (holder["class"], holder["line"]) == ("sleep", line_of(SCENES, "slow"))
    assert report["limit"]["lock"]["line"] == line_of(SCENES, "stock")


def test_a_full_pool_has_its_true_size_and_tickers_are_idle(start):
    target = start(build_go(SCENES, STRIP), "pool", 600, 20)
    report = profile("-p", target.pid, "-n", 100)
    assert report["limit"]["thread"] == "main.work"
    assert report["limit"]["threads"] == pytest.approx(600, rel=0.05)
    assert {site["idle"] for site in report["sites"]
            if (site["function"], site["class"]) == ("main.tick", "sync")} == {True}


def test_no_stack_is_impossible_while_they_grow_and_shrink(start):
    target = start(build_go(SCENES, STRIP), "breathe", 50)
    stacks = profile("-p", target.pid, "-n", 300, "-i", "2ms", "--idle", "--by", "stack", "--top",
                     100000)["stacks"]
    ours = [(stack, "".join(f"{frame['function'][5:]};" for frame in reversed(stack["frames"])
                            if re.fullmatch(r"main\.(breathe|rock|paper|scissors)",
                                            frame["function"] or ""))) for stack in stacks]
    whole = [(stack, calls) for stack, calls in ours if calls and not stack["cut"]]
    assert [calls for _, calls in whole
            if not re.fullmatch(r"breathe;(rock;paper;scissors;)*(rock;(paper;)?)?", calls)] == []
    assert [calls for stack, calls in ours
            if stack["cut"] and calls not in "breathe;" + "rock;paper;scissors;" * 200] == []
    assert sum(stack["samples"] for stack, _ in whole) > 10000


def test_a_crowd_is_weighed_and_its_sleepers_are_not_ranked(start):
    target = start(build_go(SCENES, STRIP), "crowd", 20000, 1000, 0)
    before = wait_until(lambda: "main.long" in (found := target.ask()) and found, "it has begun")
    report = profile("-p", target.pid, "-n", 200, "-i", "5ms", "--by", "stack", "--idle")
    truth = gained(before, target.ask())

    def tasks_in(function):
        return sum(stack["seconds"] for stack in report["stacks"] if function in [
            frame["function"] for frame in stack["frames"]]) / report["wall_seconds"]

    assert tasks_in("main.linger") == pytest.approx(20000, rel=0.05)
    assert tasks_in("main.alternate") == pytest.approx(1000, rel=0.05)
    assert tasks_in("main.short") / tasks_in("main.alternate") == pytest.approx(
        truth["main.short"] / (truth["main.short"] + truth["main.long"]), abs=margin(0.3, 2000))
    sites = {site["function"]: site for site in profile("-p", target.pid, "-n", 60)["sites"]}
    assert (sites["main.linger"]["idle"], next(iter(sites))) == (True, "main.rest")
    assert re.search(r"^(19|20),\d\d\d goroutines +S sync",
                     stackpause("dump", "-p", target.pid).stdout, re.M)


def test_goroutines_that_lack_a_thread_are_queued(start):
    target = start(build_go(SCENES, STRIP), "crowd", 0, 0, 5, env={"GOMAXPROCS": "1"})
    sites = profile("-p", target.pid, "-n", 50)["sites"]
    assert sum(site["threads"] for site in sites if site["kind"] == "queued"
               and site["function"] in ("main.compute", "main.count")) == pytest.approx(4, abs=0.5)


def test_a_growing_group_is_pointed_out(start):
    report = profile("-p", start(build_go(SCENES, STRIP), "leak").pid, "-n", 100)
    [note] = notes(report, "growth")
    assert "main.linger" in note
    assert report["limit"] is None, "they wait for nobody"


def test_a_launchs_budget_follows_the_goroutine_that_is_awaited():
    first = profile("--", build_go(SCENES, STRIP), "launch")["budget"][0]
    assert (first["class"], first["function"]) == ("sleep", "main.rest")
