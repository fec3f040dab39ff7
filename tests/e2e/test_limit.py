"""The answer names what limits a run. Each prediction is proved by making the fix."""

import json
import re
import shutil
import sys
import time

import pytest

import scene
from harness import TARGETS, build, need, profile, run, scratch_folder, stackpause

MAKEFILE = """.PHONY: manual generate compile link
all: manual link
manual:; ./manual source 1 800000 >/dev/null
generate:; ./generate source 1 $(GENERATE) >/dev/null
compile: generate; ./compile source 1 300000 >/dev/null
link: compile; ./link source 1 200000 >/dev/null
"""
PIPES = "./unpack source 60 8000 | ./parse filter 60 {} | ./pack filter 60 12000 >/dev/null"


@pytest.fixture(scope="module")
def programs():
    folder = scratch_folder()
    for name in "shapes unpack parse pack manual generate compile link".split():
        shutil.copy(build("waits/shapes.c"), folder / name)
    (folder / "Makefile").write_text(MAKEFILE)
    return folder


def seconds_of(command, folder):
    began = time.monotonic()
    run("sh", "-c", command, cwd=folder)
    return time.monotonic() - began


def answer_of(listing):
    return " ".join(listing.split("\n\n")[1].split())


@pytest.mark.parametrize("command, slow, cause", [
    ("./shapes pipeline 60 {} 8000 12000", 20000,
     {"thread": "decoder", "function": "decode", "next": "encoder"}),
    ("./shapes pipeline 60 8000 {} 12000", 20000,
     {"thread": "resizer", "function": "resize", "next": "encoder"}),
    ("./shapes pipeline 60 12000 8000 {}", 20000,
     {"thread": "encoder", "function": "encode", "next": "decoder"}),
    ("./shapes pool 40 8000 8000 {}", 1, {"thread": "clerk", "function": "post_entry"}),
    ("./shapes rounds 1 400000 400000 {} 400000", 1000000,
     {"thread": "part-2", "function": "solve_part"}),
    ("./shapes rounds 6 80000 {} 80000 80000", 200000,
     {"thread": "part-1", "function": "solve_part"}),
    (PIPES, 20000, {"label": "parse", "function": "pass_blocks", "next": "pack"}),
    ("make -sj2 GENERATE={}", 700000, {"label": "generate", "next": "manual"}),
], ids=["first", "middle", "last", "lock", "straggler", "rounds", "pipes", "make"])
def test_removing_the_named_cause_wins_what_was_promised(programs, command, slow, cause):
    result = profile("--", "sh", "-c", command.format(slow), cwd=programs)
    limit = result["limit"]
    assert {field: limit[field] for field in cause} == cause
    assert sum(row["seconds"] for row in result["budget"]) == pytest.approx(
        result["wall_seconds"], abs=0.001)
    won = result["real_seconds"] / seconds_of(command.format(0), programs)
    assert limit["speedup"] == pytest.approx(won, rel=0.2)


def test_the_path_goes_on_across_a_pause_between_two_rounds(folder):
    rounds = scene.Scene(launched=True)
    main = rounds.thread("shop")
    join = rounds.sample("join", ("main", 1), kind="thread", flags=scene.DELEGATED)
    for name in ("first", "second"):
        part = rounds.thread(name)
        for _ in range(50):
            rounds.pause({main: (join, part), part: rounds.sample("sleep", (name, 1))})
        rounds.pause({part: 0, main: join})
    budget = json.loads(stackpause("report", "-f", "json", rounds.save(folder / "a.sp")).stdout)
    assert {row["function"]: row["seconds"] for row in budget["budget"]
            if row["class"] == "sleep"} == pytest.approx({"first": 0.5, "second": 0.5}, abs=0.02)


def test_nothing_is_named_where_stages_are_level(programs):
    assert profile("--", programs / "shapes", "pipeline", 60, 15000, 15000, 15000)["limit"] is None


def test_a_parent_that_polls_is_no_rival():
    script = ("import subprocess, time\nchild = subprocess.Popen(['sleep', '1'])\n"
              "while child.poll() is None: time.sleep(0.02)")
    answer = answer_of(stackpause("--", sys.executable, "-Sc", script).stderr)
    assert answer.startswith("sleep spent")


def test_a_job_that_outlives_the_command_is_no_part_of_its_limit(programs):
    script = ("./link source 1 1500000 >/dev/null 2>&1 & ./link source 1 600000 >/dev/null; "
              "./pack source 1 200000 >/dev/null")
    limit = profile("--", "sh", "-c", script, cwd=programs)["limit"]
    assert (limit["label"], limit["threads"]) == ("link", 1)


@pytest.mark.parametrize("arguments, thread, speedup", [
    ("pipeline 0 8000 20000 12000", "resizer", 20 / 12), ("pool 0 8000 8000 1", "clerk", 2)])
def test_the_limit_is_found_on_attach(start, programs, arguments, thread, speedup):
    target = start(programs / "shapes", *arguments.split())
    limit = profile("-p", target.pid, "-n", 400, "-i", "4ms")["limit"]
    assert limit["thread"] == thread
    assert limit["speedup"] == pytest.approx(speedup, rel=0.2)


def test_a_job_that_nobody_waits_for_gets_nothing(programs):
    script = "./manual source 1 -400000 >/dev/null & ./link source 1 700000 >/dev/null; true"
    budget = profile("--", "sh", "-c", script, cwd=programs)["budget"]
    assert sum(row["seconds"] for row in budget if row["label"] == "link") > 0.65
    assert sum(row["seconds"] for row in budget if row["label"] == "manual") < 0.05


@pytest.fixture(scope="module")
def builds(programs):
    for name, time_us in (("slow.sp", 700000), ("fast.sp", 0)):
        stackpause("--save", name, "--", "make", "-sj2", f"GENERATE={time_us}", cwd=programs)
    return programs / "slow.sp", programs / "fast.sp"


def test_the_listing_leads_with_the_answer_and_says_whose_each_row_is(builds):
    listing = stackpause("report", builds[0]).stdout
    assert re.match(r"generate spent .* decides the length of this run\. Removing its work wins",
                    answer_of(listing))
    assert re.search(r"\n  1 .*\[manual\] pass_blocks", listing)
    assert len(listing.split("\n  ! ")[0].splitlines()) <= 32
    assert "pool size" not in stackpause("report", builds[0], "--by", "thread").stdout


def test_the_tree_of_processes(builds):
    result = json.loads(stackpause("report", builds[0], "--by", "process", "-f", "json").stdout)
    rows = {row["label"]: row for row in result["processes"]}
    assert rows["manual"]["seconds"] > 0.75 and rows["manual"]["critical_seconds"] < 0.05
    assert rows["generate"]["critical_seconds"] > 0.65
    assert rows["link"]["start_seconds"] > rows["compile"]["start_seconds"] > 0.65
    tree = stackpause("report", builds[0], "--by", "process").stdout
    columns = [line.index(name) for name in ("make  pid", "generate  pid")
               for line in tree.splitlines() if name in line]
    assert columns[-1] == columns[0] + 4  # with a shell between


def test_a_diff_of_launches_leads_with_the_elapsed_time(builds):
    answer = answer_of(stackpause("diff", *builds).stdout)
    assert re.fullmatch(r"The run went from .* faster\.", answer)
    result = json.loads(stackpause("diff", *builds, "-f", "json").stdout)
    assert sum(row["change_seconds"] for row in result["budget"]) == pytest.approx(
        result["after"]["wall_seconds"] - result["before"]["wall_seconds"], abs=0.001)
    assert sum(row["change_seconds"] for row in result["budget"]
               if row["label"] == "generate") < -0.6


def test_workers_that_wait_for_work_do_not_lead(folder):
    made = scene.Scene()
    worker, *idlers = [made.thread(name) for name in ("packer", "idler", "idler", "idler")]
    packing = made.sample("running", ("main", 1), ("pack", 2))
    waits = [made.sample("sync", ("work", 3), ("next_job", 4), object=name) for name in "ab"]
    for turn in range(100):
        made.pause({worker: packing, **dict.fromkeys(idlers, waits[turn % 2])})
    path = made.save(folder / "run.sp")
    assert re.search(r"\n  1  25%.* pack .*\n.*\n  waiting for work.*\n     75%.* next_job",
                     stackpause("report", path).stdout)
    sites = json.loads(stackpause("report", path, "-f", "json").stdout)["sites"]
    assert [(site["function"], site["awaits_work"]) for site in sites] == [
        ("next_job", True), ("pack", False)]


def test_a_full_pool_of_libuv_is_named(start):
    script = """const crypto = require('crypto'), fs = require('fs');
        const hash = () => crypto.pbkdf2('a', 'b', 100000, 32, 'sha256', hash);
        const read = () => fs.readFile('/dev/null', read);
        for (let i = 0; i < 8; i++) hash();
        read(); console.log('ready');"""
    target = start(need("node"), "-e", script)
    assert "The pool is full" in answer_of(stackpause("-p", target.pid, "-n", 150).stdout)


@pytest.fixture
def namesakes(start, folder):
    program = folder / f"7z {folder.name} of a long name"
    shutil.copy(build("recorded.c"), program)
    return program, sorted(start(program).pid for _ in range(2))


def test_a_name_attaches_to_every_process_of_that_name(namesakes):
    program, pids = namesakes
    for spelling in (program.name, program, f" {program.name} ,{pids[0]},"):
        threads = profile("-p", spelling, "-n", 2)["threads"]
        assert sorted({thread["pid"] for thread in threads}) == pids
    listing = stackpause("-p", program.name, "-n", 2).stdout
    assert sorted(map(int, re.search(r"\npids (\d+), (\d+)\n", listing).groups())) == pids


def test_a_name_that_nothing_has_is_refused(namesakes):
    name = namesakes[0].name
    assert "no process is named" in stackpause("-p", f"{name}r", status=1).stderr
    assert f"did you mean {name[:15]}?" in stackpause("-p", name[:12].upper(), status=1).stderr


def test_rust_receivers_keep_their_own_callers_without_lines(start, folder):
    run(need("rustc"), "-O", TARGETS / "waits/channels.rs", "--out-dir", folder)
    target = start(folder / "channels")
    target.await_sleepers(3)
    functions = {site["function"] for site in profile("-p", target.pid, "-n", 2)["sites"]}
    assert {"channels::parse", "channels::store"} <= functions


def test_waits_on_many_lines_roll_up_to_their_function(folder):
    made = scene.Scene()
    thread = made.thread("shop")
    scattered = [made.sample("io", ("main", 1), ("export", line)) for line in range(10, 60)]
    saving = made.sample("io", ("main", 2), ("save", 5))
    for sample in 3 * scattered + 50 * [saving]:
        made.pause({thread: sample})
    listing = stackpause("report", made.save(folder / "run.sp")).stdout
    assert "export" in answer_of(listing)
    assert re.search(r"\n     75%.* 50 sites within export\n  1  25%.* save", listing)
