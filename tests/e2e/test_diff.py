"""Comparing recordings, and telling ranks apart."""

import json
import random

import pytest
from harness import build, line_of, margin, stackpause, topics


def diff(*arguments):
    return json.loads(stackpause("diff", "-f", "json", *arguments).stdout)


def test_a_fix_is_measured_across_a_rebuild(folder):
    truths = {}
    for side, flags in ("before", ()), ("after", ("-DFIXED",)):
        result = stackpause("-i", "2ms", "--save", folder / side, "-o", "/dev/null", "--",
                            build("recorded.c", *flags), 40)
        truths[side] = json.loads(result.stderr)
    result = diff(folder / "before", folder / "after")
    assert result["scale"] == 1
    sleeps = {site["before"]["line"]: site for site in result["sites"]
              if (site["class"], site["function"]) == ("sleep", "wait_twice")}
    nap, rest = (sleeps[line_of("recorded.c", mark)] for mark in ("nap", "rest"))
    assert nap["after"]["line"] > 100 and rest["after"]["line"] == nap["after"]["line"] + 2
    assert not nap["within_noise"] and nap["percent"]["high"] < 0
    # Its own clock also counts the wait for a CPU after each sleep, which is sampled as running.
    slack = sum(site[side]["seconds"] for site in result["sites"] for side in truths
                if (site["class"], site["function"]) == ("running", "wait_twice"))
    slack += sum(margin(0.5, result[side]["pauses"]) * result[side]["wall_seconds"]
                 for side in truths)
    for site, name in (nap, "nap"), (rest, "rest"):
        assert site["seconds"]["change"] == pytest.approx(
            truths["after"][name] - truths["before"][name], abs=slack)
    text = stackpause("diff", folder / "before", folder / "after").stdout
    assert f"was line {nap['before']['line']}" in text


def write_run(path, sites, pauses=1000, seed=0, build_id="1", whole=True, rank=-1):
    """One thread, found at each site by chance. `sites` maps (function, line[, mutex]) to its
    weight."""
    records = [
        {"format": "stackpause", "version": 1},
        {"type": "run", "id": 1, "command": "app", "pid": 1, "host": "node", "rank": rank,
         "started_at": "", "interval_ns": 10**7, "freeze": "running", "launched": whole},
        {"type": "module", "id": 1, "name": "app", "build_id": build_id},
        {"type": "process", "id": 1, "run": 1, "pid": 1, "command": "app"},
        {"type": "thread", "id": 1, "process": 1, "tid": 1, "name": "app"}]
    for number, (function, line, *mutex) in enumerate(sites, 1):
        place = {"function": function, "file": f"/{build_id}/app.c", "line": line} if function \
            else {"offset": line, "entry": line}
        records += [
            {"type": "frame", "id": number, "module": 1, **place},
            {"type": "stack", "id": number, "frame": number},
            {"type": "sample", "id": number, "class": "lock", "kind": "mutex", "state": "S",
             "stack": number, "site": number, "object": mutex[0] if mutex else None}]
    chosen = random.Random(seed).choices(range(1, len(sites) + 1), list(sites.values()), k=pauses)
    records += [{"type": "pause", "time_ns": at * 10**7, "weight_ns": 10**7, "changes": [[1, each]]}
                for at, each in enumerate(chosen, 1)]
    records.append({"type": "end", "real_ns": pauses * 10**7 if whole else None})
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize("before, after, build_id, pairs", [
    # The same build: lines are what they say.
    ([("f", 10), ("f", 20)], [("f", 20), ("f", 30)], "1", {(10, None), (20, 20), (None, 30)}),
    # Everything moved down, one line onto another's number.
    ([("f", 10), ("f", 20)], [("f", 20), ("f", 30)], "2", {(10, 20), (20, 30)}),
    # They changed places, but their locks tell.
    ([("f", 10, "a"), ("f", 20, "b")], [("f", 11, "b"), ("f", 21, "a")], "2", {(10, 21), (20, 11)}),
    ([("f", 10), ("f", 20)], [("f", 20)], "2", {(10, None), (20, 20)}),
    ([("f.isra.0", 10), ("g", 20)], [("f.constprop.1", 12), ("h", 20)], "2",
     {(10, 12), (20, None), (None, 20)})])
def test_sites_are_matched(folder, before, after, build_id, pairs):
    result = diff(write_run(folder / "a", dict.fromkeys(before, 1)),
                  write_run(folder / "b", dict.fromkeys(after, 1), build_id=build_id))
    assert {(site["before"]["line"], site["after"]["line"]) for site in result["sites"]} == pairs


@pytest.mark.parametrize("function, after", [("f", [15]), (None, [15, 25])])
def test_places_that_cannot_be_told_apart_are_summed(folder, function, after):
    files = (write_run(folder / "a", {(function, 10): 1, (function, 20): 1}),
             write_run(folder / "b", {(function, line): 1 for line in after}, 500, build_id="2"))
    [site] = diff(*files)["sites"]
    assert (site["before"]["places"], site["after"]["places"]) == (2, len(after))
    assert site["seconds"]["change"] == -5 and not site["within_noise"]
    assert "sums 2 places before" in stackpause("diff", *files).stdout


def test_chance_is_marked_as_noise_and_a_real_change_is_not(folder):
    usual = {(f"f{number}", 1): 1 for number in range(10)}
    false_alarms = 0
    for seed in range(20):
        before = write_run(folder / "a", usual, seed=seed)
        again = write_run(folder / "b", usual, seed=100 + seed)
        false_alarms += sum(not site["within_noise"] for site in diff(before, again)["sites"])
    assert 2 <= false_alarms <= 20  # 5% of 200
    slower = write_run(folder / "b", {**usual, ("f3", 1): 3}, 1200, seed=200)
    first = diff(before, slower)["sites"][0]
    assert first["function"] == "f3" and first["seconds"]["low"] < 2 < first["seconds"]["high"]
    assert not first["within_noise"]
    assert "no site changed" in stackpause("diff", before, before).stdout


def test_attaches_of_different_lengths_are_scaled(folder):
    files = (write_run(folder / "a", {("f", 1): 1}, 200, whole=False),
             write_run(folder / "b", {("f", 1): 1}, 600, whole=False))
    result = diff(*files)
    [site] = result["sites"]
    assert (result["scale"], site["before"]["seconds"], site["after"]["seconds"]) == (3, 2, 6)
    assert site["seconds"]["change"] == 0 and site["within_noise"]
    assert "multiplied by 3" in " ".join(stackpause("diff", *files).stdout.split())


def test_only_ranks_that_really_differ_are_pointed_out(folder):
    files = [write_run(folder / str(rank), {("solve", 1): 9 if rank in (5, 40) else 1,
                                            ("exchange", 2): 1}, 200, seed=rank, rank=rank)
             for rank in range(64)]
    runs = json.loads(stackpause("report", "-f", "json", *files).stdout)["runs"]
    assert {run["rank"]: run["differs"]["function"] for run in runs if run["differs"]} \
        == {5: "solve", 40: "solve"}
    assert "2 of 64 ranks differ" in stackpause("report", *files).stdout
    assert "no rank clearly differs" in stackpause("report", *files[10:20]).stdout


def test_a_nameless_site_keeps_its_callers_name_in_a_narrow_row(folder):
    path = write_run(folder / "a", {("serve", 1): 0, (None, 0x64e50): 1})
    path.write_text(path.read_text()
                    .replace('"name": "app", "build_id"', '"name": "redis-check-rdb", "build_id"')
                    .replace('"id": 2, "frame": 2', '"id": 2, "frame": 2, "parent": 1'))
    text = stackpause("diff", path, path).stdout
    assert "redis-check-rdb+0x64e50" in text and "← serve" in text


def test_a_launch_that_was_sampled_in_part_says_so(folder):
    whole = write_run(folder / "a", {("f", 1): 1}, 1000)
    part = write_run(folder / "b", {("f", 1): 1}, 300)
    part.write_text(part.read_text().replace('"real_ns": 3000000000', '"real_ns": 10000000000'))
    assert "run after took 10" in stackpause("diff", whole, part).stdout
    assert " took " not in stackpause("diff", whole, whole).stdout


def test_a_site_that_is_idle_on_one_side_is_explained(folder):
    busy, idle = (write_run(folder / name, {("f", 1): 1, ("g", 2): 1}, whole=False)
                  for name in "ab")
    idle.write_text(idle.read_text().replace(
        '"lock", "kind": "mutex", "state": "S", "stack": 2',
        '"sync", "flags": 1, "state": "S", "stack": 2'))
    busy.write_text(idle.read_text().replace('"flags": 1, ', ""))
    assert "marked idle" in stackpause("diff", busy, idle).stdout
    assert "marked idle" not in stackpause("diff", busy, idle, "--idle").stdout


def test_each_side_keeps_its_notes(folder):
    for side, pauses in ("before", 20), ("after", 1000):
        write_run(folder / side, {("f", 1): 1}, pauses)
    result = diff(folder / "before", folder / "after")
    assert topics(result["before"]) - topics(result["after"]) == {"few-pauses"}
