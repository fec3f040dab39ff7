"""The first lines name the folder, the memory or the script, each planted beside an innocent."""

import json
import os
import re
import subprocess

import pytest

from harness import (WITHOUT_PERF, build, gained, line_of, margin, need, profile, run,
                     scratch_folder, stackpause)
from page import Page


def record(folder, *arguments, **options):
    """Gives the recording, and the command's standard error."""
    path = scratch_folder() / "run.sp"
    result = stackpause("--save", path, "-o", "/dev/null", *arguments, cwd=folder,
                        stdout=subprocess.DEVNULL, **options)
    return path, result.stderr


def listing(recording, *options):
    return stackpause("report", recording, *options).stdout


def report(recording, *options):
    return json.loads(listing(recording, "-f", "json", *options))


def opening(recording):
    """The first five lines, as one."""
    return " ".join(" ".join(listing(recording).splitlines()[:5]).split())


def shares_within(result, *folders):
    sums = [sum(each["percent"] for each in result["folders"]
                if f"{each['path']}/".startswith(f"{folder}/")) for folder in folders]
    return [each / sum(sums) for each in sums]


def plant_files(folder, count, name):
    for number in range(count):
        path = folder / name.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("x")


@pytest.fixture(scope="module")
def git_status():
    folder = scratch_folder()
    plant_files(folder, 5000, "node_modules/p{}/lib/index.js")
    plant_files(folder, 100, "src/{}.c")
    run(need("git"), "init", "-q", cwd=folder)
    return record(folder, "-i", "1ms", "--", "git", "status", "-uall")[0]


def test_git_status_is_charged_to_node_modules(git_status):
    assert re.search(r"git spent [\d.]+ of [\d.]+ s listing node_modules/\* \(.*getdents \d+%",
                     opening(git_status))
    assert "src" not in opening(git_status)
    assert re.search(r"\n  1 .* running +node_modules/\* ", listing(git_status, "--by", "object"))


def test_object_selects_by_path(git_status):
    sites = report(git_status, "--object", "^node_modules/")["sites"]
    assert sites and all("/node_modules" in site["object"] for site in sites)
    assert "--by object list" in " ".join(listing(git_status, "--object", "absent").split())


def test_the_page_rolls_files_up(git_status, browser):
    page = Page(browser).open(git_status.with_suffix(".html"), "report", git_status)
    assert page.texts(".object-row code")[0] == "node_modules/*"
    assert "getdents" in page.texts(".object-row .hint")[0]
    assert browser.problems() == []


def test_an_fsync_storm_is_one_folder_whatever_names_it_goes_by(start, folder):
    target = start(build("objects/storm.c"), folder)
    before = target.ask()
    recording, _ = record("/", "-p", target.pid, "-n", 1500, "-i", "2ms")
    truth = gained(before, target.ask())
    assert re.search(r"s (syncing|on) data/sessions/\*", opening(recording))
    assert "audit" not in opening(recording)
    result = report(recording, "--by", "object")
    sessions, _ = shares_within(result, folder / "data/sessions", folder / "data/audit")
    assert sessions == pytest.approx(truth["sessions"] / sum(truth.values()), abs=0.05)
    paths = [each["object"] for each in result["objects"] if "/" in (each["object"] or "")]
    assert all(path.startswith(f"{folder}/data") and ".." not in path for path in paths)


def test_running_calls_have_the_share_that_the_target_measures(start, folder):
    target = start(build("objects/lookups.c"), folder)
    before = target.ask()
    result = profile("-p", target.pid, "-n", 2000, "-i", "1ms", "--by", "object")
    truth = gained(before, target.ask())
    big, _ = shares_within(result, folder / "big", folder / "small")
    assert big == pytest.approx(truth["big"] / (truth["big"] + truth["small"]), abs=0.05)


def test_dpkg_is_charged_to_its_icons(folder):
    plant_files(folder, 2000, "package/icons/{}.png")
    plant_files(folder, 1, "package/DEBIAN/control")
    (folder / "package/DEBIAN/control").write_text(
        "Package: icons\nVersion: 1\nArchitecture: all\nMaintainer: a\nDescription: a\n")
    for part in ("updates", "info"):
        (folder / "root/db" / part).mkdir(parents=True)
    (folder / "root/db/status").touch()
    run(need("dpkg-deb"), "-b", "package", "icons.deb", cwd=folder)
    recording, _ = record(folder, "-i", "1ms", "--", "dpkg", "--force-not-root,bad-path",
                          "--instdir=root", "--admindir=root/db", "--log=/dev/null", "-i",
                          "icons.deb")
    assert "root/icons/*" in opening(recording) and "root/db" not in opening(recording)


def test_rsync_is_stopped_though_its_output_is_a_pipe(folder):
    plant_files(folder, 3000, "from/many/{}")
    (folder / "from/large").write_bytes(bytes(20 << 20))
    result = profile("-i", "1ms", "--by", "object", "--", need("rsync"), "-a", "from/", "to/",
                     cwd=folder)
    assert result["folders"][0]["path"].startswith(f"{folder}/to")
    assert result["folders"][0]["samples"] > result["pauses"] / 10


@pytest.mark.parametrize("way", ["loop", "memset"])
def test_fresh_memory_is_page_faults_with_their_rate(way):
    recording, rate = record("/", "-i", "2ms", "--", build("objects/fresh.c"), "fresh", way, 800)
    found = re.search(r"in page faults on anonymous memory, ([\d,]+) a second, at fill fresh.c",
                      opening(recording))
    assert int(found[1].replace(",", "")) == pytest.approx(float(rate), rel=0.15)
    faults = {site["function"]: site["fault_percent"] for site in report(recording)["sites"]}
    assert faults["fill"] > 50 and faults["innocent"] < 10


def test_reused_memory_is_not_blamed():
    recording, _ = record("/", "-i", "2ms", "--", build("objects/fresh.c"), "reuse", "memset", 800)
    assert "fault" not in opening(recording) and "fill" in opening(recording)


def test_the_file_that_is_evicted_is_named(folder):
    recording, _ = record(folder, "-i", "2ms", "--", build("objects/evicted.c"), ".", 1500)
    line = line_of("objects/evicted.c", "touch")
    assert re.search(rf"page faults on evicted.dat, .* at touch evicted.c:{line}\b",
                     opening(recording))
    assert "kept" not in opening(recording)
    objects = report(recording, "--by", "object")["objects"]
    waits = {each["object"]: each["samples"] for each in objects if each["kind"] == "fault"}
    assert waits[f"{folder}/evicted.dat"] > sum(waits.values()) / 2


@pytest.mark.parametrize("shell, under", [("bash", ()), ("bash", WITHOUT_PERF), ("dash", ())],
                         ids=["bash", "bash without perf", "dash"])
def test_a_script_that_forks_is_named_with_its_commands(folder, shell, under):
    (folder / "fine.sh").write_text("a=0; while [ $a -lt 2000 ]; do a=$((a + 1)); done\n")
    (folder / "slow.sh").write_text(
        "for i in $(seq 100); do sed -n 1q fine.sh; sed -n 1q fine.sh; dirname a; done\n")
    recording, _ = record(folder, "--", shell, "-c", ". ./fine.sh; . ./slow.sh; sleep 0.03",
                          under=under)
    assert re.search(r"starting (up to )?[\d,]+ processes.* slow.sh", opening(recording))
    assert "fine.sh" not in opening(recording)
    by_object = report(recording, "--by", "object")
    assert by_object["scripts"][0]["seconds"] <= by_object["wall_seconds"] + 0.001
    starts = report(recording)["starts"][0]
    counts = {each["command"]: each["count"] for each in starts["commands"]}
    if starts["exact"]:
        assert not under and (counts["sed"], counts["dirname"]) == (200, 100)
    else:
        assert starts["count"] >= 270 and counts.get("sed", 0) <= 200
    pools = [pool["name"] for pool in report(recording, "--by", "thread")["pools"]]
    assert pools.count("sed") <= 1 and "+0x" not in listing(recording, "--by", "thread")


def test_a_call_whose_result_is_its_own_number_has_its_file(folder):
    """On x86-64, write is call 1."""
    recording, _ = record(folder, "-i", "1ms", "--", "dd", "if=/dev/zero", "of=out", "bs=1",
                          "count=200000")
    assert re.search(r"running +out .*\n +write", listing(recording, "--by", "object"))


def test_spinning_has_a_column_of_its_own():
    recording, worked = record("/", "-i", "2ms", "--", build("objects/uneven.c", "-fopenmp"), 1000,
                               env={**os.environ, "OMP_WAIT_POLICY": "active"})
    assert re.search(r"seen +run +spin ", listing(recording, "--by", "thread"))
    result = report(recording, "--by", "thread")
    for pool, truth in zip(sorted(result["pools"], key=lambda pool: pool["tids"]), worked.split()):
        work = pool["seconds"]["running"] - pool["spin_seconds"]
        assert work == pytest.approx(float(truth), abs=margin(0.1, result["pauses"]) + 0.05)


def test_by_time_gives_what_changed_beside_a_steady_leader():
    script = f"for i in 1 2 3; do sleep 1.2 & done; sleep 0.6; {build('objects/fresh.c')} a a 200"
    recording, _ = record("/", "-i", "2ms", "--", "sh", "-c", f"{script}; wait")
    steps = report(recording, "--by", "time")["steps"]
    risen = [step for step in steps if step["risen"] and step["risen"]["function"] == "fill"]
    assert risen and all(step["site"]["class"] == "sleep" for step in risen)
    assert all(0.5 <= step["start_seconds"] <= 1 for step in risen)
    assert re.search(r"\+0\.\d fill", listing(recording, "--by", "time"))


def test_diff_names_the_folder_that_changed(git_status, folder):
    plant_files(folder, 1500, "src/p{}/lib/index.js")
    run("git", "init", "-q", cwd=folder)
    after, _ = record(folder, "-i", "1ms", "--", "git", "status", "-uall")
    changes = json.loads(stackpause("diff", git_status, after, "-f", "json").stdout)["objects"]
    assert changes[0]["object"] == "node_modules/*" and not changes[0]["after"]["samples"]
    assert re.search(r"-[\d.]+ +on node_modules/\*", stackpause("diff", git_status, after).stdout)
