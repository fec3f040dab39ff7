"""The live view, driven through tmux."""

import os
import re
import signal
from pathlib import Path

import pytest

from harness import STACKPAUSE, build, need, stackpause, state_of, wait_until
from terminal import Terminal

LISTING = (r"^ +\d .*R running +morning phases\.c", r"^ +\d .*S lock +pass_gate .*mutex gate",
           r"^ live · by site")
PROMPT = r"ready>\s*\Z"
CURSOR_ROW = r"\x1b\[(?:\d+;)*7m(?:\x1b\[\d+m)* +\d "


@pytest.fixture
def target(start):
    process = start(build("top/phases.c"))
    process.await_sleepers(4)
    return process


@pytest.fixture
def terminal(folder):
    # Unlike bash, dash does not repair the terminal's modes after a program.
    with Terminal(folder, need("dash"), "-i") as opened:
        opened.expect(PROMPT)
        opened.first_modes = opened.modes()
        yield opened


def open_top(terminal, target, *options, environment=(), showing=LISTING):
    """Gives its pid."""
    terminal.enter("env", *environment, STACKPAUSE, "top", "-p", target.pid, *options)
    terminal.expect(*showing)
    assert terminal.modes() != terminal.first_modes
    shell = terminal.ask("pane_pid")[0]
    return int(Path(f"/proc/{shell}/stat").read_text().split()[7])


def expect_restored(terminal, status=None):
    terminal.expect(PROMPT, without=[r"q quit"])
    assert terminal.modes() == terminal.first_modes
    if status is not None:
        terminal.type("echo status $?\n")
        terminal.expect(rf"^status {status}$")


def has_exited(pid):
    try:
        return state_of(pid) == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_shows_only_the_last_seconds_and_leaves_the_listing_behind(terminal, target):
    open_top(terminal, target, "--window", "500ms")
    target.ask()
    # Those that have slept since before the window are still counted in it.
    screen = terminal.expect("R running +evening", r" 1\.0 +S lock +pass_gate", "5 threads",
                             without=["morning"])
    assert int(re.search(r"(\d+) pauses? in", screen)[1]) <= 51
    terminal.press("q")
    expect_restored(terminal, 0)
    terminal.expect("R running +evening")


def test_pausing_keeps_the_numbers_and_leaves_the_target_alone(terminal, target):
    def stops():
        status = next(text for text in target.threads("status").values() if "\tworker" in text)
        return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.M)[1])

    def ticks():
        stat = next(text for text in target.threads("stat").values() if "(worker)" in text)
        return int(stat.split()[13])

    def let_it_work(count):
        until = ticks() + count
        wait_until(lambda: ticks() >= until, "the target has worked")

    open_top(terminal, target)
    terminal.press("Space")
    paused = terminal.expect("^ PAUSED")
    let_it_work(10)
    target.ask()
    before = stops()
    let_it_work(50)
    terminal.press("v")
    terminal.expect("^ PAUSED · by (?!site)")
    terminal.press("V")
    terminal.expect(re.escape(paused))
    assert stops() == before
    terminal.press("Space")
    terminal.expect("^ live", "evening")
    assert stops() > before


def test_steps_through_every_view_that_by_takes(terminal, target):
    refusal = stackpause("--by", "?", "-p", target.pid, status=2).stderr
    views = refusal.split("one of ")[1].strip().split(", ")
    open_top(terminal, target)
    terminal.press("p")
    bodies = set()
    for view in views:
        screen = terminal.expect(rf"^ PAUSED · by {view}\b", r"^phases \(pid")
        bodies.add(screen.rpartition(" PAUSED")[0])
        terminal.press("v")
    terminal.expect("^ PAUSED · by site")
    assert len(bodies) == len(views) > 1


def test_filters_by_class_and_thread(terminal, target):
    open_top(terminal, target)
    terminal.press("c")
    terminal.expect("only running", "100%.*morning", without=["pass_gate"])
    terminal.press("c", "c")
    terminal.expect("only lock", "100%.*pass_gate", without=["R running"])
    terminal.type("t^wrok\b\b\bork\n")
    terminal.expect(r"only lock · thread \^work", "No sample matches")
    terminal.press("C", "C")
    terminal.expect("only running", "100%.*morning")
    terminal.press("x")
    terminal.expect(*LISTING, without=["· only", "· thread"])

    queuer = next(tid for tid, name in target.threads("comm").items() if name == "queuer\n")
    terminal.type(f"/ {queuer} \n")
    terminal.expect("1 thread,", "100%.*pass_gate")
    terminal.type("t(\n")
    terminal.expect(r"'\(' is not a regular expression", "100%.*pass_gate")
    terminal.type("tquit")
    terminal.expect("quit_")
    terminal.press("Escape")
    terminal.expect(f"thread {queuer}")
    terminal.type("t界\n")
    terminal.expect("thread 界", "100%.*doze")
    terminal.type("t\n")
    terminal.expect(*LISTING, without=[r"\d%.*doze"])
    terminal.press("i")
    terminal.expect("with idle", r"\d%.*doze")


def test_filters_by_frame_and_keeps_the_view_that_an_option_chose(terminal, target):
    open_top(terminal, target, "--around", "queue", "--ignore", "^work",
             showing=[r"by around · ignore \^work", "pass_gate"])
    terminal.press("v")
    terminal.expect("by site", "100%.*pass_gate", without=["R running"])
    terminal.type("F\nfmorn\n")
    terminal.expect("by site · focus morn", "100%.*morning", without=["pass_gate", "ignore"])
    terminal.type("xV")
    terminal.expect("by around  ", "pass_gate")


def test_opens_the_chosen_site(terminal, target):
    open_top(terminal, target, "--only", "lock,running", showing=[*LISTING, "its holder was"])
    terminal.press("p")
    rows = re.findall(r"^ +\d .*? (\w+) phases\.c", terminal.expect("PAUSED"), re.M)
    terminal.press(*["Down"] * rows.index("pass_gate"), "Enter")
    terminal.expect(r"\Apass_gate", r"▸ pass_gate .*\n +queue phases\.c",
                    r"its holder, \d+%(.*\n)+ +▸ morning .*\n +work phases\.c")
    terminal.press("Escape")
    terminal.expect(CURSOR_ROW + ".*pass_gate", styled=True)
    terminal.press("Up" if rows.index("pass_gate") else "Down", "Right")
    terminal.expect(r"\Amorning", without=["pass_gate"])


def test_says_when_an_open_site_is_no_longer_visited(terminal, target):
    open_top(terminal, target, "--only", "running", "--window", "300ms", showing=LISTING[:1])
    terminal.press("Enter")
    terminal.expect("▸ morning")
    target.ask()
    terminal.expect("No thread has been at this site")


def test_help_scrolling_and_any_size(terminal, target):
    open_top(terminal, target)
    terminal.expect(r"\\x1b\[2J界%s")
    for width, height in (1, 1), (300, 2), (20, 100), (80, 8):
        terminal.tmux("resize-window", "-x", width, "-y", height)
        terminal.press("j", "PageDown", "k", "Home", "+", "-")
    terminal.expect(r"\Aphases \(pid(.*\n){7} live .*below.* q quit\n\Z")
    terminal.press("End")
    terminal.expect("^ live", without=[r"phases \(pid", "below"])
    terminal.tmux("resize-window", "-x", 150, "-y", 50)
    terminal.expect(*LISTING, r"\A(.*\n){49}.{143}q quit\n\Z")
    terminal.press("?")
    terminal.expect(r"\AKeys", "pause or resume", "Views: site, ")
    terminal.press("Escape")
    terminal.expect(*LISTING)


@pytest.mark.parametrize("number, status", [
    (signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0), (signal.SIGQUIT, 0),
    (signal.SIGABRT, 128 + signal.SIGABRT)])
def test_a_signal_restores_the_terminal(terminal, target, number, status):
    os.kill(open_top(terminal, target), number)
    expect_restored(terminal, status)
    wait_until(lambda: sorted(target.states()) == list("RSSSS"), "the target runs as before")


def test_job_control(terminal, target):
    top = open_top(terminal, target)
    terminal.press("C-z")
    terminal.expect("Stopped")
    expect_restored(terminal)
    assert all("TracerPid:\t0\n" in status for status in target.threads("status").values())
    terminal.enter("bg")
    wait_until(lambda: state_of(top) != "T", "it runs in the background")
    target.ask()
    expect_restored(terminal, 0)
    terminal.enter("fg")
    terminal.expect("evening", "^ live")
    terminal.press("v")
    terminal.expect("^ live · by (?!site)")
    terminal.press("C-c")
    expect_restored(terminal, 0)


def test_takes_the_terminal_again_after_an_unannounced_stop(terminal, target):
    top = open_top(terminal, target)
    modes = terminal.modes()
    terminal.press("p")
    terminal.expect("^ PAUSED")
    os.kill(top, signal.SIGSTOP)
    terminal.expect("Stopped")
    terminal.type("stty sane; clear; echo cleared\n")
    terminal.expect(r"\Acleared")
    terminal.enter("fg")
    terminal.expect("^ PAUSED", *LISTING[:2])
    assert terminal.modes() == modes
    os.kill(top, signal.SIGUSR1)
    terminal.expect("^ live")


def test_started_in_the_background_it_waits_for_the_terminal(terminal, target):
    terminal.enter(STACKPAUSE, "top", "-p", target.pid, suffix=" & echo pid $!")
    top = re.search(r"^pid (\d+)", terminal.expect(r"^pid \d+\n"), re.M)[1]
    wait_until(lambda: state_of(top) == "T", "it stops")
    expect_restored(terminal)
    terminal.enter("fg")
    terminal.expect(*LISTING)


def test_outlives_the_target(terminal, target):
    open_top(terminal, target)
    target.end()
    terminal.expect("^ TARGET EXITED", *LISTING[:2])
    terminal.press("C-z")
    expect_restored(terminal)
    terminal.enter("fg")
    terminal.expect("^ TARGET EXITED")
    terminal.press("Space", "c", "Enter")
    terminal.expect("^ TARGET EXITED", "▸ morning")
    terminal.press("q")
    expect_restored(terminal, 0)


def test_ends_with_its_terminal_even_if_it_ignores_hangups(terminal, target):
    top = open_top(terminal, target, environment=["--ignore-signal=HUP"])
    terminal.tmux("kill-server")
    wait_until(lambda: has_exited(top), "it exits")


def test_without_a_description_of_the_terminal_or_a_locale(terminal, target):
    open_top(terminal, target, environment=["TERM=yet-to-be-invented", "LANG=C"],
             showing=["running +#+", "< work phases", r"\\x1b\[2J\?\?%s", "^ live - by site"])
    terminal.press("Down", "Right")
    assert terminal.expect("> (morning|pass_gate|read_pipe)").isascii()
    terminal.press("q")
    expect_restored(terminal, 0)


@pytest.mark.parametrize("environment, coloured", [([], True), (["NO_COLOR=1"], False)])
def test_colour(terminal, target, environment, coloured):
    open_top(terminal, target, environment=environment)
    screen = terminal.expect(CURSOR_ROW, styled=True)
    assert bool(re.search(r"\x1b\[3[1-6]m", screen)) == coloured


def test_refusals_leave_the_terminal_alone(terminal, target):
    assert "needs a terminal" in stackpause("top", "-p", target.pid, status=2).stderr
    assert "limit is 5m" in stackpause("top", "-p", target.pid, "--window=1h", status=2).stderr
    terminal.enter("env", "TERM=dumb", STACKPAUSE, "top", "-p", target.pid)
    terminal.expect("can move its cursor")
    expect_restored(terminal, 2)
    target.end()
    terminal.enter(STACKPAUSE, "top", "-p", target.pid)
    terminal.expect(f"^stackpause: .*{target.pid}")
    expect_restored(terminal, 1)
