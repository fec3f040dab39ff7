"""The default listing: what is ranked, what is folded away, and how it reads."""

import json
import os
import pty
import re
import subprocess

import pytest

from harness import (STACKPAUSE, TARGETS, Process, build, line_of, need, notes, profile, run,
                     scratch_folder, stackpause)
from screens import VIEWS, Recording, assert_one_screen, line_with, only, width, without_notes

CROWD = "views/crowd.c"


@pytest.fixture(scope="module")
def crowd():
    with Process(build(CROWD), "mutex") as target:
        target.await_sleepers(305)
        return Recording(scratch_folder(), "-p", target.pid, "-n", 150)


def test_five_threads_on_a_mutex_rank_above_300_parked_ones(crowd):
    sites = crowd.json()["sites"]
    top = sites[0]
    assert (top["class"], top["object"], top["line"]) == ("lock", "ledger_mu",
                                                          line_of(CROWD, "lock"))
    assert 3.5 < top["threads"] < 4.1
    assert top["low"] < top["percent"] < top["high"]
    assert sum(site["percent"] or 0 for site in sites) == pytest.approx(100, abs=0.1)
    parked = only(sites, function="park")
    assert (parked["idle"], parked["percent"], parked["threads"]) == (True, None, 300)


def test_the_listing_says_it_on_one_screen(crowd):
    text = crowd.text()
    assert_one_screen(text)
    assert re.match(r"crowd \(pid \d+\) +150 pauses in .* 306 threads, 5.0 active\n", text)
    for name in "running", "I/O", "lock", "sleep":
        assert re.search(rf"^  {name} .*\d%", text, re.MULTILINE)
    line_with(text, "of 750 active samples")
    row = line_with(text, "S lock", f"update_ledger crowd.c:{line_of(CROWD, 'lock')}", "ledger_mu")
    assert re.match(r"  1  \d\d% ±[\d.]+ +[34]\.\d ", row)
    line_with(text, f"← clerk crowd.c:{line_of(CROWD, 'update')}")
    line_with(text, f"its holder was at crowd.c:{line_of(CROWD, 'hold')}", "(#2)")
    line_with(text, "not ranked", "did not run")
    line_with(text, "300 × parked-*", f"park crowd.c:{line_of(CROWD, 'park')}", "never")
    line_with(text, "sampler:", "of a core")


def test_idle_ranks_the_parked_threads(crowd):
    top = crowd.json("--idle")["sites"][0]
    assert (top["function"], top["idle"]) == ("park", True)
    assert top["percent"] == pytest.approx(100 * 300 / 306, abs=0.01)
    assert "not ranked" not in crowd.text("--idle")
    assert ";park;" in crowd.text("--idle", "-f", "folded")
    assert ";park;" not in crowd.text("-f", "folded")


def test_top_sets_the_rows_of_text_only(crowd):
    text = crowd.text("--top", 1)
    assert re.findall(r"^ +(\d+) +[\d.]+% ", text, re.MULTILINE) == ["1"]
    line_with(text, "more site")
    assert crowd.json("--top", 1)["sites"] == crowd.json()["sites"]


def test_threads_are_selected_by_name_or_id(crowd):
    threads = crowd.json()["threads"]
    first, second = only(threads, name="clerk-0"), only(threads, name="clerk-1")
    assert crowd.json("-t", "clerk-[01]")["threads"] == [first, second]
    assert crowd.json("-t", first["tid"], "-t", "clerk-1")["threads"] == [first, second]
    line_with(crowd.text("-t", "clerk-0"), "selected: -t clerk-0")
    line_with(crowd.text("-t", "clerk-0"), "of 150 selected samples")
    assert crowd.json("-t", "parked")["sites"][0]["percent"] == 100
    line_with(crowd.text("-t", "nobody"), "no sample", "matches")


@pytest.mark.parametrize("typed", ["lock,sleep", "LOCK, Sleep", "sleep lock,"])
def test_only_makes_percentages_of_those_classes(crowd, typed):
    everything = crowd.json()["classes"]
    lock, sleep = everything["lock"]["seconds"], everything["sleep"]["seconds"]
    result = crowd.json("--only", typed)
    assert {site["class"] for site in result["sites"]} == {"lock", "sleep"}
    assert result["classes"]["lock"]["percent"] == pytest.approx(100 * lock / (lock + sleep), 1e-3)


def test_whole_stacks_are_ranked(crowd):
    result = crowd.json("--by", "stack")
    top = result["stacks"][0]
    own = [frame["function"] for frame in top["frames"] if frame["module"] == "crowd"]
    assert own == ["update_ledger", "clerk"]
    assert top["percent"] == pytest.approx(result["sites"][0]["percent"], abs=2)
    assert sum(stack["samples"] for stack in result["stacks"]) == 750
    line_with(crowd.text("--by", "stack"), f"▸ update_ledger crowd.c:{line_of(CROWD, 'lock')}")


def on_terminal(*command, **environment):
    ours, theirs = pty.openpty()
    with subprocess.Popen(command, stdout=theirs, env={"TERM": "xterm", **environment}):
        os.close(theirs)
        output = b""
        try:
            while chunk := os.read(ours, 65536):
                output += chunk
        except OSError:  # how a terminal says that its other end has closed
            pass
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


@pytest.mark.parametrize("view", [view for view in VIEWS if view != "--raw 1"])
def test_colour_is_for_terminals_and_adds_nothing(crowd, view):
    command = STACKPAUSE, "report", crowd.path, *view.split()
    plain = crowd.text(*view.split(), env={})
    coloured = on_terminal(*command)
    assert "\x1b[" in coloured and "\x1b" not in plain
    assert re.sub(r" +\n", "\n", re.sub(r"\x1b\[[\d;]*m", "", coloured)) == plain
    assert on_terminal(*command, NO_COLOR="1") == plain


def test_thirty_threads_hung_in_recv_are_not_idle(start, folder):
    target = start(build(CROWD), "hang")
    target.await_sleepers(32)
    hang = Recording(folder, "-p", target.pid, "-n", 100, "-i", "5ms")
    top = hang.json()["sites"][0]
    assert (top["class"], top["kind"], top["line"]) == ("io", "net", line_of(CROWD, "recv"))
    assert (top["idle"], top["threads"], top["episodes"]) == (False, 30, 30)
    text = hang.text()
    assert "±" not in line_with(text, "  1 ", "I/O net", "fetch crowd.c")
    line_with(text, "30 threads, each in one unbroken wait")
    line_with(text, "127.0.0.1:")


def test_a_lightly_loaded_pool_shows_its_hot_function(start, folder):
    target = start(build("views/pool.c"), "none", 10000)
    pool = Recording(folder, "-p", target.pid, "-n", 200, "-i", "5ms")
    assert_one_screen(pool.text())
    line_with(pool.text(), "R running", "render pool.c")
    # However few rows there are.
    line_with(pool.text("--top", 1), "R running", "render pool.c")


def test_a_command_that_is_too_short_gets_one_line():
    assert re.fullmatch(r"true ended after .*: too short to sample\..*\n",
                        stackpause("-i", "1s", "--", "true").stderr)


def test_a_short_run_gets_a_warning(start):
    notes = profile("-p", start(build(CROWD), "hang").pid, "-n", 10)["notes"]
    assert "few-pauses" in [note["topic"] for note in notes]


EVIL = b"a b) \n\r\x1b[2J\x1b]0;x\x07\xff\xc2\x9b\xe2\x80\xae;%n"
NAMES = [b"a b) R 1 (", b"two\nlines\r", b"\x1b[2J\x1b]0;x\x07", b"\xff\xfe\xe2\x82", b"a;b %s%n",
         "日本語名前".encode(), b"\xc2\x9b2J\xe2\x80\xae", b" "]


def build_hostile(folder, variant):
    """Evil is in its path and source text, and without debug information in its symbols."""
    source, program = bytes(folder) + b"/" + EVIL + b".c", bytes(folder) + b"/" + EVIL
    with open(source, "wb") as file:
        text = (TARGETS / "views/hostile.c").read_bytes()
        file.write(text.replace(b"PAYLOAD", EVIL.replace(b"\n\r", b"")))
    run(need("gcc"), "-O1", "-g" if variant == "lines" else "-g0", "-D_GNU_SOURCE", "-pthread",
        f"-I{TARGETS.parents[1]}", source, "-o", program, text=False)
    run(need("objcopy"), b"--redefine-sym=victim=f" + EVIL, b"--redefine-sym=victim_mu=m" + EVIL,
        program, text=False)
    return program


def assert_harmless(output):
    text = output.decode()
    assert not re.search("[\0-\t\x0b-\x1f\x7f-\x9f\u202e]", text), text
    return text


@pytest.mark.parametrize("variant", ["lines", "symbols"])
def test_hostile_names_stay_text_in_every_view(start, folder, variant):
    fifo = bytes(folder) + b"/" + EVIL + b".fifo"
    os.mkfifo(fifo)
    target = start(build_hostile(folder, variant), fifo, *NAMES)
    target.await_sleepers(len(NAMES) + 1)
    hostile = Recording(folder, "-p", target.pid, "-n", 20, "-i", "2ms")
    for view in [*map(str.split, VIEWS), ["--around", "run"], ["--around", EVIL], ["--raw", 160],
                 ["--charge", b"\x1b\n\xff"], ["--ignore", b"\x1b\n\xff"],
                 ["--by", "thread", "--top", 20]]:
        text = assert_harmless(hostile.text("--idle", *view, text=False))
        assert max(map(width, without_notes(text))) <= 80, text
        assert "a b) \\n\\x0d" in text
        result = json.loads(assert_harmless(hostile.text("-f", "json", *view, text=False)))
        names = {thread["name"] for thread in result["threads"]}
        assert names >= {"a b) R 1 (", "two\nlines\r", "\x1b[2J\x1b]0;x\x07", "日本語名前", " "}
    top = result["sites"][0]
    assert "\x1b[2J" in top["object"]
    assert "\x1b[2J" in top["file" if variant == "lines" else "function"]
    folded = assert_harmless(hostile.text("--idle", "-f", "folded", text=False)).splitlines()
    assert len(folded) == len(NAMES) + 1
    assert all(re.fullmatch(r"([^;]+;)+\[[a-z]+\] 20", line) for line in folded), folded


def test_a_program_started_through_a_link_is_called_by_it(start, folder):
    program = build("sampling/crowd.c", "-s")
    (folder / "server").symlink_to(program)
    server = start(folder / "server", 1, 0)
    listing = stackpause("-p", server.pid, "-n", 5).stdout
    assert "server has no line numbers" in listing and "server+0x" in listing
    assert "crowd" not in listing
    (folder / "rules").write_text("note:old module=crowd text=a\nnote:new module=server text=b\n")
    result = profile("-p", server.pid, "-n", 5, "--rules", folder / "rules")
    assert notes(result, "old") == ["a"] and notes(result, "new") == ["b"]
    assert result["sites"][0]["module"] == "crowd"
    note, = notes(profile("-p", start(program, 1, 0).pid, "-n", 5), "stripped")
    assert note.startswith("crowd has no line numbers")
