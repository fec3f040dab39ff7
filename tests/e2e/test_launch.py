"""A launched command behaves as it would by itself."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from harness import STACKPAUSE, build, need, need_root, notes, profile, run, stackpause, wait_until
from servers import unprivileged
from terminal import Terminal


def test_input_and_output_are_the_commands():
    result = stackpause("--", "sh", "-c", "cat; echo complaint >&2; sleep 0.1", input="words\n")
    assert result.stdout == "words\n"
    assert result.stderr.startswith("complaint\n") and "pauses" in result.stderr


@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -USR1 $$", 138),
                                            ("kill -KILL $$", 137)])
def test_the_exit_status_is_the_commands(script, status):
    stackpause("--", "sh", "-c", script, status=status)


@pytest.mark.parametrize("command, status", [("no-such-program", 127), ("/dev/null", 126)])
def test_a_command_that_cannot_run(command, status):
    line, = stackpause("--", command, status=status).stderr.splitlines()
    assert command in line


def test_the_command_inherits_only_what_it_would_have(folder):
    script = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd; ulimit -n; env"
    under = ("prlimit", "--nofile=200:", "env", "--ignore-signal=INT,CHLD", "--block-signal=USR2")
    command = ("bash", "-c", script)
    assert (stackpause("-o", folder / "out.txt", "--", *command, under=under).stdout
            == run(*under, *command).stdout)


def test_descendants_and_orphans_are_sampled():
    result = profile("--", "sh", "-c", "(timeout 0.3 md5sum /dev/zero &) | cat")
    assert {"sh", "cat", "timeout", "md5sum"} <= {thread["name"] for thread in result["threads"]}


def test_a_short_command_is_sampled_densely():
    result = profile("--", "sleep", 0.15)
    assert result["pauses"] + result["quality"]["missed_pauses"] >= 30  # and not 15
    assert result["classes"]["sleep"]["seconds"] > 0.1


def test_a_command_too_short_to_sample_is_called_that():
    assert "too short" in stackpause("--delay", "1s", "--", "true").stderr


def test_the_command_outlives_the_last_pause(start, folder):
    report = folder / "out.json"
    sampler = start(STACKPAUSE, "-n", 5, "-o", report, "--", build("safety/awkward.c"), "plain")
    wait_until(lambda: report.exists() and report.read_text().endswith("}\n"), "it has reported")
    assert json.loads(report.read_text())["pauses"] == 5
    assert sampler.ask() == {}
    sampler.stdin.close()
    assert sampler.wait() == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_is_passed_on(start, number):
    sampler = start(STACKPAUSE, "--", build("safety/awkward.c"), "plain", stderr=subprocess.PIPE)
    sampler.await_sampling()
    sampler.send_signal(number)
    assert sampler.wait() == 128 + number
    assert b"awkward" in sampler.stderr.read()


@pytest.fixture
def terminal(folder):
    with Terminal(folder, "bash", "--norc") as terminal:
        terminal.expect("ready>")
        yield terminal


def test_ctrl_z_suspends_the_job_and_ctrl_c_ends_it(terminal):
    terminal.enter(STACKPAUSE, "--", build("safety/awkward.c"), "plain")
    terminal.expect("^ready$")
    terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.type("fg\n\n")
    terminal.expect("^{}")
    terminal.press("C-c")
    terminal.expect(r"awkward (\(pid|ended)")
    terminal.type("echo status $?\n")
    terminal.expect("status 130")


@pytest.mark.parametrize("command", [("sleep", 1000), ("sed", "s/^/got /")])
def test_a_command_that_makes_its_own_group_keeps_the_jobs_keys_and_terminal(terminal, command):
    script = 'echo began; exec "$@"'
    terminal.enter(STACKPAUSE, "--", "timeout", 1000, "sh", "-c", script, "-", *command)
    terminal.expect("^began$")
    for turn in ("one", "two"):
        terminal.press("C-z")
        terminal.expect(r"(?s)Stopped.*ready> ?$")
        terminal.type("clear; fg\n")
        terminal.expect("timeout 1000", without=["Stopped"])
        if command[0] == "sed":
            terminal.type(f"{turn}\n")
            terminal.expect(f"^got {turn}$")
        else:
            wait_until(lambda: terminal.ask("pane_current_command") != ["bash"], "it has the keys")
    terminal.press("C-c")
    terminal.expect("of a core")
    terminal.type("echo status $?\n")
    terminal.expect("status 130")


def test_progress_shows_on_a_terminal_only(terminal, start):
    target = start(build("sampling/crowd.c"))
    terminal.enter(STACKPAUSE, "-p", target.pid, "-n", 100000)
    terminal.expect("100,000")
    terminal.press("C-c")
    terminal.expect("of a core", without=["100,000"])
    assert stackpause("-p", target.pid, "-n", 60).stderr == ""


def test_a_setuid_program_keeps_its_privilege_or_the_user_is_told(folder):
    need_root("to make a setuid program")
    privileged = folder / "private" / "id"
    privileged.parent.mkdir(0o750)
    user = unprivileged(folder)
    os.chown(privileged.parent, 0, user["group"])
    shutil.copy(shutil.which("id"), privileged)
    privileged.chmod(0o4755)
    if run(privileged, "-u", **user).stdout != "0\n":
        pytest.skip("setuid has no effect here")
    program = shutil.copy(STACKPAUSE, folder)
    assert run(program, "--", privileged, "-u", **user).stdout == "0\n"
    uids = run(program, "-i", "200us", "-o", folder / "out.json", "--", "sh", "-c",
               f"for i in $(seq 200); do {privileged} -u; done", **user).stdout.split()
    told = notes(json.loads((folder / "out.json").read_text()), "harm")
    assert len(uids) == 200 and (set(uids) == {"0"} or told)


def test_a_launch_by_exec_counts_nothing_of_the_shell_that_it_replaces(folder):
    run("bash", "-c", f"""timeout 0.3 md5sum /dev/zero; sleep 1 >&- 2>&- &
        exec {STACKPAUSE} -o {folder}/out.json -- sleep 0.2 > >(cat)""")
    result = json.loads((folder / "out.json").read_text())
    assert {thread["name"] for thread in result["threads"]} == {"sleep"}
    assert result["user_seconds"] + result["system_seconds"] < 0.1


@pytest.mark.parametrize("mode, quoted", [(0o755, True), (0o700, False)])
def test_root_runs_a_command_as_a_user_and_quotes_only_what_that_user_can_read(folder, mode,
                                                                               quoted):
    need_root("to be two users")
    source = folder / "sources/nap.c"
    source.parent.mkdir()
    source.write_text("#include <unistd.h>\nint main(void) { return usleep(200000) + !getuid(); }")
    source.chmod(0o644)
    source.parent.chmod(mode)
    run("gcc", "-g", source, "-o", folder / "nap")
    result = profile("--by", "line", "--", need("runuser"), "-u", "nobody", "--", folder / "nap")
    row = next(row for row in result["rows"] if row["file"] == str(source))
    assert bool(row["source"]) == quoted
