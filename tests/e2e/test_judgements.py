"""Each judgement of a report, on made-up recordings that fall on either side of it."""

import json
import os

import pytest

from harness import need_root, stackpause
from scene import TIMED, Scene


def report(folder, *scenes, command="report", options=()):
    paths = [each.save(folder / f"{number}.sp") for number, each in enumerate(scenes)]
    return json.loads(stackpause(command, "-f", "json", *options, *paths).stdout)


def one_thread(*stays):
    """Each stay is (pauses, class, function, line, fields)."""
    made = Scene()
    thread = made.thread("main")
    for pauses, wait_class, function, line, fields in stays:
        for _ in range(pauses):
            made.pause({thread: made.sample(wait_class, (function, line), **fields)})
    return made


def test_a_timer_loop_is_idle_unless_it_is_the_main_thread(folder):
    made = Scene()
    main, other, busy = map(made.thread, ["main", "other", "busy"])
    for pause in range(200):
        if pause % 20 == 0:
            made.wake(main, other)
        made.pause({main: made.sample("sleep", ("main", 1)), other: made.sample("sleep", ("f", 2)),
                    busy: made.sample("running", ("g", 3))})
    idle = {site["function"]: site["idle"] for site in report(folder, made)["sites"]}
    assert idle == {"main": False, "f": True, "g": False}


@pytest.mark.parametrize("flags, deadlocks", [(0, 1), (TIMED, 0)])
def test_a_cycle_with_a_timeout_is_no_deadlock(folder, flags, deadlocks):
    made = Scene()
    left, right = made.thread("left"), made.thread("right")
    for _ in range(20):
        made.pause({left: (made.sample("lock", ("f", 1)), right),
                    right: (made.sample("lock", ("g", 2), flags=flags), left)})
    assert len(report(folder, made)["deadlocks"]) == deadlocks


def test_a_holder_that_has_no_sample_counts_as_changing(folder):
    made = Scene()
    waiter, holder = made.thread("waiter"), made.thread("holder")
    for _ in range(10):
        made.pause({waiter: (made.sample("lock", ("f", 1)), holder)})
    assert report(folder, made)["sites"][0]["holder_status"] == {"changing": 100}


@pytest.mark.parametrize("tens, differs", [(1, False), (100, True)])
def test_runs_differ_only_by_more_than_chance(folder, tens, differs):
    runs = [one_thread((tens * part, "running", "f", 1, {}), (tens * (10 - part), "io", "g", 2, {}))
            for part in (7, 4)]
    assert [bool(run["differs"]) for run in report(folder, *runs)["runs"]] == [differs] * 2


@pytest.mark.parametrize("pattern, matches", [
    ("shop.c", True), ("shop.c:12", True), ("shop.c:1", False), ("hop.c", False), ("src", False)])
def test_a_pattern_must_match_the_whole_of_a_file_or_line(folder, pattern, matches):
    made = one_thread((10, "running", "f", 12, {}))
    assert bool(report(folder, made, options=("--focus", pattern))["sites"]) == matches


def test_stops_have_a_median_and_a_maximum(folder):
    made = one_thread((1, "running", "f", 1, {}))
    made.records[-1]["stops_us"] = [900, 10, 40, 20, 50, 10, 60]
    quality = report(folder, made)["quality"]
    assert [quality[name] for name in ("stops", "stop_median_us", "stop_max_us")] == [7, 40, 900]


@pytest.mark.parametrize("mode, quoted", [(0o644, "work();"), (0o640, None)])
def test_root_quotes_only_what_anyone_may_read(folder, mode, quoted):
    need_root("whom the rule is for")
    source = folder / "a.c"
    source.write_text("work();\n")
    source.chmod(mode)
    made = one_thread((1, "running", "f", 1, {}))
    next(each for each in made.records if "file" in each)["file"] = str(source)
    assert report(folder, made, options=("--by", "line"))["rows"][0]["source"] == quoted


@pytest.mark.parametrize("folder_owner, process_owner, recording_owner, quoted", [
    (0, 0, 0, True), (0, 1234, 0, False), (0, 0, 1234, False), (1234, 1234, 0, True),
    (1234, 1234, 1234, True), (1234, 1234, 5678, False)])
def test_root_reads_sources_as_whoever_chose_their_paths(folder, folder_owner, process_owner,
                                                         recording_owner, quoted):
    need_root("whom the rule is for")
    (folder / "closed").mkdir(0o700)
    os.chown(folder / "closed", folder_owner, 0)
    (folder / "closed/a.c").write_text("work();\n")
    (folder / "closed/a.c").chmod(0o644)
    made = one_thread((1, "running", "f", 1, {}))
    next(each for each in made.records if "file" in each)["file"] = str(folder / "closed/a.c")
    next(each for each in made.records if each.get("type") == "process")["uid"] = process_owner
    os.chown(made.save(folder / "a.sp"), recording_owner, 0)
    for view in ("--by", "line"), ("--raw", 1):
        assert ("work();" in stackpause("report", *view, folder / "a.sp").stdout) == quoted


COSTLY = "a" * 40 + "!" + "ab"


@pytest.mark.parametrize("option", ["--focus", "-t"])
def test_a_pattern_beyond_the_limit_of_backtracking_still_matches(folder, option):
    made = Scene()
    made.pause({made.thread(name): made.sample("running", (name, 1))
                for name in (COSTLY, COSTLY[:-1])})
    sites = report(folder, made, options=(option, "(a+)+b$"))["sites"]
    assert [site["function"] for site in sites] == [COSTLY]


def test_a_pattern_that_no_engine_can_answer_is_named(folder):
    recording = one_thread((1, "running", COSTLY, 1, {})).save(folder / "a.sp")
    errors = stackpause("report", "--focus", r"(a+)+\1b$", recording, status=1).stderr
    assert r"'(a+)+\1b$' reached the limit" in errors and "without a back reference" in errors


def test_diff_pairs_lines_that_changed_places_by_their_calls(folder):
    before = one_thread((10, "io", "f", 1, {"call": "read"}), (30, "io", "f", 2, {"call": "write"}))
    after = one_thread((10, "io", "f", 8, {"call": "read"}), (30, "io", "f", 7, {"call": "write"}))
    next(each for each in after.records if "build_id" in each)["build_id"] = "rebuilt"
    sites = report(folder, before, after, command="diff")["sites"]
    assert {(site["before"]["line"], site["after"]["line"]) for site in sites} == {(1, 8), (2, 7)}


def test_diff_ranks_idle_threads_on_both_sides_if_one_has_no_other(folder):
    before, after = (one_thread((100, "sync", "await_job", 1, {})) for _ in range(2))
    busy = after.thread("busy")
    for _ in range(100):
        after.pause({busy: after.sample("running", ("work", 2))})
    sync = report(folder, before, after, command="diff")["classes"]["sync"]
    assert (sync["before"]["samples"], sync["after"]["samples"]) == (100, 200)
