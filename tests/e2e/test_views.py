"""Each view against a target that measures its own truth."""

import json
import os
import re
import shutil

import pytest

from harness import (REPOSITORY, TARGETS, Process, build, gained, line_of, margin, need, profile,
                     run, scratch_folder, stackpause)
from screens import VIEWS, Recording, assert_one_screen, line_with, only

SHOP = "views/shop.c"
PAUSES = 800


class Measured(Recording):
    """A recording, with what the target measured over a slightly longer time."""

    def __init__(self, target, folder, pauses=PAUSES):
        before = target.ask()
        super().__init__(folder, "-p", target.pid, "-n", pauses, "-i", "4ms")
        self.truth = gained(before, target.ask())
        missed = self.json()["quality"]["missed_pauses"]
        self.missed_share = missed / (missed + pauses)

    def near(self, share, pauses=PAUSES):
        """A percentage. What the target did during missed pauses can only be guessed."""
        return pytest.approx(100 * share,
                             abs=100 * (margin(share, pauses) + self.missed_share / 3) + 1)


@pytest.fixture(scope="module")
def shop():
    with Process(build(SHOP)) as target:
        return Measured(target, scratch_folder())


def till_share(shop, *calls):
    return (sum(shop.truth[call] for call in calls) /
            sum(shop.truth[call] for call in ("price", "save", "audit", "reserve")))


def test_a_line_counts_anywhere_on_the_stack_and_once_under_recursion(shop):
    rows = shop.json("--by", "line", "-t", "till")["rows"]
    assert [row["percent"] for row in rows] == sorted((row["percent"] for row in rows),
                                                      reverse=True)
    for mark, calls in {"recurse": ["price"], "save": ["save"], "audit": ["audit"],
                        "nap": ["save", "audit"]}.items():
        row = only(rows, file=str(TARGETS / SHOP), line=line_of(SHOP, mark))
        assert row["percent"] == shop.near(till_share(shop, *calls))
        for share, speedup in ("percent", "speedup"), ("low", "speedup_low"), ("high",
                                                                               "speedup_high"):
            assert row[speedup] == pytest.approx(1 / (1 - row[share] / 100), 1e-3)
        assert row["source"].endswith(f"/* line: {mark} */")
    text = shop.text("--by", "line", "-t", "till")
    nap = line_of(SHOP, "nap")
    assert re.search(rf"\d× [\d.]+–[\d.]+ +flush shop.c:{nap} .*\n +usleep\(", text)
    line_with(text, "speed-up: of this thread")


def test_a_speed_up_is_of_the_whole_thread_whatever_is_selected(shop):
    def row(*options):
        rows = shop.json("--by", "line", "-t", "till", *options)["rows"]
        return only(rows, function="price", line=line_of(SHOP, "recurse"))

    assert row("--focus", "price")["percent"] > 95
    assert row("--focus", "price")["speedup"] == row()["speedup"]


def test_source_text_that_is_changed_or_gone(start, folder):
    source = folder / "shop.c"
    source.write_bytes((TARGETS / SHOP).read_bytes().replace(b"\n", b"\r\n"))
    run(need("gcc"), "-O2", "-g", "-pthread", "-D_GNU_SOURCE", f"-I{REPOSITORY}", source, "-o",
        folder / "shop")
    shop = Measured(start(folder / "shop"), folder, 50)

    def nap():
        row = only(shop.json("--by", "line")["rows"], function="flush", line=line_of(SHOP, "nap"))
        return row["source"], row["source_is_newer"]

    assert nap() == ("usleep(microseconds); /* line: nap */", False)
    os.utime(source, (0, source.stat().st_mtime + 3600))
    assert nap()[1] is True
    line_with(shop.text("--by", "line"), "shop.c is newer than the program")
    source.write_text("too short\n")
    assert nap() == (None, None)
    source.unlink()
    os.mkfifo(source)
    assert nap() == (None, None)


def test_around_splits_a_function_among_its_callers(shop):
    around = shop.json("--around", "flush", "-t", "till")["around"]
    assert around["percent"] == shop.near(till_share(shop, "save", "audit"))
    for caller in "save", "audit":
        row = only(around["callers"], function=caller, line=line_of(SHOP, caller))
        assert row["percent"] == shop.near(till_share(shop, caller))
    callee = around["callees"][0]
    assert (callee["function"], callee["from"]["line"]) == ("usleep", line_of(SHOP, "nap"))
    text = shop.text("--around", "flush")
    line_with(text, f"← save shop.c:{line_of(SHOP, 'save')}")
    line_with(text, f"→ usleep, at line {line_of(SHOP, 'nap')}")


def test_around_adds_up_under_recursion(shop):
    around = shop.json("--around", "price", "-t", "till")["around"]
    assert around["percent"] == shop.near(till_share(shop, "price"))
    assert around["recursive_percent"] > 95
    assert [row["function"] for row in around["callers"]] == ["till"]
    assert sum(row["samples"] for row in around["callees"]) == around["samples"]


@pytest.mark.parametrize("file", ["shop.c", "./shop.c", " views/shop.c", "audit shop.c",
                                  TARGETS / SHOP])
def test_around_takes_a_line_as_it_is_typed_or_pasted(shop, file):
    around = shop.json("--around", f"{file}:{line_of(SHOP, 'audit')}", "-t", "till")["around"]
    assert around["percent"] == shop.near(till_share(shop, "audit"))
    assert around["callees"][0]["function"] == "flush"


def test_around_explains_a_place_that_was_not_seen(shop):
    assert shop.json("--around", f"hop.c:{line_of(SHOP, 'audit')}")["around"]["samples"] == 0
    assert re.search(r"FLUS is in no sample.*Like\s+it:\s+flush", shop.text("--around", "FLUS"),
                     re.DOTALL)


def test_raw_samples_are_a_fair_draw(shop):
    samples = shop.json("--raw", 400, "-t", "till")["raw"]
    assert len(samples) == 400 and {sample["name"] for sample in samples} == {"till"}
    saves = sum("save" in [frame["function"] for frame in sample["frames"]] for sample in samples)
    assert saves / 4 == shop.near(till_share(shop, "save"), 400)
    text = shop.text("--raw", 3, "--focus", "audit")
    assert len(re.findall(r"^  \d till \(\d+\)", text, re.MULTILINE)) == 3
    assert text.count("flush(4000);") == 3


def test_raw_draws_no_sample_twice(shop):
    result = shop.json("--raw", 1000, "-t", "till", "--to", "200ms")
    assert len(result["raw"]) == result["pauses"]
    for name, totals in result["classes"].items():
        assert sum(sample["class"] == name for sample in result["raw"]) == totals["samples"]


def test_functions_have_self_and_inclusive_shares(shop):
    rows = shop.json("--by", "function", "-t", "till")["rows"]
    assert sum(row["self_percent"] for row in rows) == pytest.approx(100, abs=0.1)
    price, save = only(rows, function="price"), only(rows, function="save")
    assert price["percent"] == shop.near(till_share(shop, "price"))
    assert 0 < price["self_percent"] <= price["percent"]
    assert save["percent"] == shop.near(till_share(shop, "save"))
    assert save["self_percent"] < 1
    assert only(rows, function="usleep")["module"].startswith("libc")
    line_with(shop.text("--by", "function"), "%", "flush", "shop")


def test_the_tree_keeps_callers_apart_and_adds_up(shop):
    tree = shop.json("--by", "tree", "-t", "till")["tree"]
    path, nodes = [], {}
    for node in tree:
        path[node["depth"]:] = [node["function"]]
        nodes[tuple(path)] = node
    for caller in "save", "audit":
        flush = next(node for path, node in nodes.items() if path[-3:] == ("till", caller, "flush"))
        assert flush["percent"] == shop.near(till_share(shop, caller))
    assert sum(node["samples"] for node in tree if node["depth"] == 0) == PAUSES
    assert sum(node["self_samples"] for node in tree) == PAUSES
    line_with(shop.text("--by", "tree"), "· save → flush → usleep")


def test_objects_are_what_is_waited_on_or_the_library_that_runs(shop):
    result = shop.json("--by", "object", "-t", "till")
    lock = only(result["objects"], object="stock_mu")
    # The call's own clock also runs while the thread, awake again, waits for a CPU.
    queued = 100 * only(result["threads"], name="till")["queued_seconds"] / result["wall_seconds"]
    truth = shop.near(till_share(shop, "reserve"))
    assert truth.expected - truth.tolerance - queued < lock["percent"]
    assert lock["percent"] < truth.expected + truth.tolerance
    assert lock["site"]["function"] == "reserve"
    assert only(result["objects"], module="shop")["site"]["function"] == "price"
    assert sum(row["samples"] for row in result["objects"]) == PAUSES
    line_with(shop.text("--by", "object"), "mutex stock_mu", "reserve shop.c")


def test_a_threads_seconds_agree_with_its_own_clocks(shop):
    result = shop.json("--by", "thread")
    till = only(result["pools"], name="till")
    observed = till["observed_seconds"]
    assert observed == pytest.approx(result["wall_seconds"])
    assert observed == pytest.approx(sum(till["seconds"].values()), abs=1e-4)
    assert observed <= till["age_seconds"] < shop.truth["now"] + 1
    blocked = observed - till["seconds"]["running"]
    assert 100 * blocked / observed == shop.near(shop.truth["blocked"] / shop.truth["now"])
    cpu = till["user_seconds"] + till["system_seconds"]
    assert cpu / observed == pytest.approx(shop.truth["cpu"] / shop.truth["now"], abs=0.03)
    text = shop.text("--by", "thread")
    line_with(text, "thread-seconds", "age", "seen", "lock", "sleep")
    line_with(text, "till", f"{till['seconds']['lock']:.2f}"[:3])


def test_the_rest_of_a_thread_that_mostly_waits(shop):
    result = shop.json("-t", "nightly", "--only", "running", "--focus", "sweep|compact")
    share = shop.truth["sweep"] / (shop.truth["sweep"] + shop.truth["compact"])
    sites = [site for site in result["sites"] if site["function"] == "sweep"]
    assert sites[0]["percent"] == shop.near(share, result["classes"]["running"]["samples"])
    assert result["classes"]["running"]["percent"] == 100
    line_with(shop.text("-t", "nightly", "--only", "running"), "selected:", "of the thread's time")


def test_focus_and_ignore_are_opposites(shop):
    def samples(*options):
        return sum(thread["samples"] for thread in shop.json("-t", "till", *options)["threads"])

    assert samples("--focus", "^save$") + samples("--ignore", "^save$") == PAUSES
    assert 100 * samples("--focus", "save") / PAUSES == shop.near(till_share(shop, "save"))
    assert samples("--focus", "save", "--focus", "audit") == samples("--focus", "save|audit")
    assert samples("--focus", "save|audit", "--ignore", "save") == samples("--focus", "audit")
    by_line = samples("--focus", f"shop.c:{line_of(SHOP, 'audit')}")
    assert 100 * by_line / PAUSES == shop.near(till_share(shop, "audit"))
    assert samples("--focus", "libc.so") > 0.9 * PAUSES
    # Neither the program's name nor its folder's is a frame.
    assert samples("--focus", "^shop$|targets") == 0


def true_ratio(pool):
    return pytest.approx(pool.truth["wait"] / pool.truth["service"], rel=0.2 + pool.missed_share)


@pytest.mark.parametrize("wait, period_us", [("sleep", 10000), ("reply", 10000), ("reply", 4000)])
def test_a_pool_is_sized_without_its_wait_for_the_next_job(start, folder, wait, period_us):
    pool = Measured(start(build("views/pool.c"), wait, period_us), folder, 500)
    workers = only(pool.json("--by", "thread")["pools"], function="work")
    sizing = workers["sizing"]
    assert len(workers["tids"]) == 8
    assert sizing["next_job"]["function"] == "next_job"
    assert sizing["wait_per_service"] == true_ratio(pool)
    assert 0 < sizing["cpus"] <= len(os.sched_getaffinity(0))
    assert sizing["threads"] == pytest.approx(
        sizing["cpus"] * (1 + sizing["wait_per_service"]), 1e-3)
    assert not sizing["locks_dominate"]
    text = pool.text("--by", "thread")
    line_with(text, f"8 × work: {round(sizing['threads'])} thread", "s service)")
    assert only(pool.json("--by", "thread", "--only", "running")["pools"],
                function="work")["sizing"] is None


def test_a_pool_that_queues_on_a_lock_is_told_so(start, folder):
    pool = Measured(start(build("views/pool.c"), "lock", 1000), folder, 400)
    sizing = only(pool.json("--by", "thread")["pools"], function="work")["sizing"]
    assert sizing["locks_dominate"]
    assert sizing["wait_per_service"] == true_ratio(pool)
    text = pool.text("--by", "thread")
    line_with(text, "8 × work: locks dominate")
    assert "s service)" not in text


@pytest.fixture(scope="module")
def query():
    folder = scratch_folder()
    recording = Recording(folder, "-i", "5ms", "--", build("views/query.c"), folder / "truth")
    recording.truth = list(map(json.loads, (folder / "truth").read_text().splitlines()))
    return recording


def test_time_shows_each_phase_with_its_class_and_cpu(query):
    result = query.json("--by", "time")
    assert result["step_seconds"] == 0.1
    begin = {"end": 0, "user": 0, "system": 0}
    for function, name, before, after in zip(["plan", "await_disk", "allocate"],
                                             ["running", "sleep", "running"],
                                             [begin, *query.truth], query.truth):
        middle = (before["end"] + after["end"]) / 2
        step = result["steps"][int(middle / 0.1)]
        assert step["site"]["function"] == function
        assert step["seconds"][name] == pytest.approx(0.1, abs=0.02)
    # The sleep parts the two kinds of CPU time, wherever exactly the steps fall.
    for steps, truth in ((result["steps"][:9], query.truth[0]),
                         (result["steps"][9:], gained(*query.truth[1:]))):
        for kind in "user", "system":
            assert sum(step[f"{kind}_seconds"] for step in steps) == pytest.approx(truth[kind],
                                                                                   abs=0.06)
    line_with(query.text("--by", "time"), "0.9 s", "1.0", "await_disk")


@pytest.mark.parametrize("step", ["7ms", "250ms", "1h"])
def test_steps_add_up_to_the_whole(query, step):
    result = query.json("--by", "time", "--step", step)
    for name, totals in result["classes"].items():
        assert sum(row["seconds"][name] for row in result["steps"]) == pytest.approx(
            totals["seconds"], abs=1e-3)
    assert sum(row["sampled_seconds"] for row in result["steps"]) == pytest.approx(
        result["wall_seconds"], abs=1e-3)


def test_from_and_to_select_a_phase(query):
    result = query.json("--from", "0.8", "--to", "1100ms")
    assert result["wall_seconds"] == pytest.approx(0.3, abs=0.05)
    assert (result["sites"][0]["function"], result["sites"][0]["percent"]) == ("await_disk", 100)
    assert query.json("--to", 1)["pauses"] + query.json("--from", 1)["pauses"] == \
        query.json()["pauses"]
    line_with(query.text("--from", "1m"), "no pause lies between --from and --to")


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_charge_follows_tasks_that_tbb_steals(start, folder, debug):
    if not os.path.exists("/usr/include/tbb"):
        pytest.skip("libtbb-dev is not installed")
    loops = Measured(start(build("views/stealing.cpp", debug, "-ltbb")), folder, 600)
    options = "--charge", "funcA", "--charge", "funcB"
    a, b, rest = loops.json(*options)["charges"]
    assert [a["pattern"], b["pattern"], rest["pattern"]] == ["funcA", "funcB", None]
    for charge in a, b:
        truth = 100 * loops.truth[charge["pattern"]] / sum(loops.truth.values())
        work = charge["work"]
        # Four points, unless a busy machine has made the interval itself wider.
        assert work["percent"] == pytest.approx(truth, abs=max(4, work["high"] - work["low"]))
        assert work["high"] - work["low"] < 25
    assert a["spin_seconds"] > 0.9 * loops.json()["wall_seconds"]
    assert a["work"]["seconds"] + a["spin_seconds"] == pytest.approx(a["seconds"]["running"], 1e-4)
    assert a["percent"] + b["percent"] + rest["percent"] == pytest.approx(100, abs=0.01)
    line_with(loops.text(*options), "(unmatched)")
    assert loops.json("--around", "funcB")["around"]["samples"] > 0
    for view in VIEWS.keys() - {"--raw 1", "--by stack", "--by time"}:
        assert_one_screen(loops.text(*view.split()))


@pytest.mark.parametrize("view", VIEWS)
def test_a_live_run_and_its_recording_agree(start, folder, view):
    path = folder / "run.sp"
    live = profile("-p", start(build(SHOP)).pid, "-n", 20, "-i", "2ms", "--save", path, "--idle",
                   *view.split())
    report = json.loads(stackpause("report", path, "-f", "json", "--idle", *view.split()).stdout)
    field = VIEWS[view]
    assert live[field] and len(live[field]) == len(report[field])
    assert field == "raw" or live[field] == report[field]


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_fits_a_screen_and_takes_an_empty_selection(shop, view):
    assert_one_screen(shop.text(*view.split(), "--to", "1.5s"))
    for nothing in ["-t", "nobody"], ["--from", "1h"]:
        assert len(shop.text(*view.split(), *nothing).splitlines()) <= 2
        assert shop.json(*view.split(), *nothing)["sites"] == []


@pytest.mark.parametrize("options, cause", [
    ("--by line --around main", "--by line is another view"),
    ("--raw 3 --charge f", "--raw is another view"),
    ("--by line --by tree", "another view"),
    ("--around f --around g", "twice"),
    ("--around=", "empty"),
    ("--by lines", "use one of site, line"),
    ("--step 1s", "--by time"),
    ("--by time --step 0", "too short"),
    ("--by time --step 1s --top 3", "give one"),
    ("--raw 0", "from 1 to 1,000"),
    ("--raw 2 --top 3", "--top does not apply"),
    ("--by tree -f folded", "text or json"),
    ("--from 2s --to 1s", "--to must be later"),
    ("--from 5s -d 2s", "before --from"),
    ("--focus (", "not a regular expression"),
    ("--charge=", "empty"),
])
def test_options_that_make_no_sense_get_one_line(folder, options, cause):
    result = stackpause(*options.split(), "--", shutil.which("touch"), folder / "ran", status=None)
    assert result.returncode in (2, 125) and not (folder / "ran").exists()
    assert len(result.stderr.splitlines()) == 1 and cause in result.stderr
