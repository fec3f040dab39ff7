"""--rules FILE."""

import json

import pytest

from harness import TARGETS, build, notes, profile, stackpause, wait_until
from waiting import by_name, check_waits, dump, settle, site_at

FRAMEWORK = "waits/framework.c"
RULES = TARGETS / "waits/version-1.rules"
WAITS = {
    "latcher": ("lock", "latch", "latch"),
    "leaser": ("lock", "lease", "of the cluster"),
    "caller": ("io", "net"),
    "worker": ("sync", "semaphore", "jobs"),
}


@pytest.fixture
def framework(start):
    target = start(build(FRAMEWORK))
    settle(target.pid)
    return target


def test_without_rules_the_wrapper_is_the_site(framework):
    latcher = by_name(dump("-p", framework.pid))["latcher"]
    assert (latcher["class"], latcher["function"]) == ("sync", "fw_block")


def test_a_version_1_file_keeps_its_meaning(start):
    target = start(build(FRAMEWORK), 1)
    target.await_sleepers(5)
    wait_until(lambda: by_name(dump("-p", target.pid))["spinner"]["function"] == "fw_spin",
               "it spins")
    check_waits(by_name(dump("-p", target.pid, "--rules", RULES)), FRAMEWORK,
                {**WAITS, "spinner": ("running", "spin")})
    report = profile("-p", target.pid, "-n", 10, "--rules", RULES)
    assert site_at(report, FRAMEWORK, "worker", "sync")["idle"]
    assert not site_at(report, FRAMEWORK, "caller", "io")["idle"]
    assert {"topic": "framework", "text": "Remote calls wait in fw_rpc."} in report["notes"]
    assert "known to be idle" in stackpause("-p", target.pid, "-n", 10, "--rules", RULES).stdout


def test_a_file_as_windows_saves_it_reads_the_same(framework, folder):
    text = RULES.read_text().replace("\n", " \t\r\n\r\n").replace("lock:latch function",
                                                                  "LOCK:Latch\tFunction")
    (folder / "rules").write_bytes(text.rstrip().encode("utf-8-sig"))
    check_waits(by_name(dump("-p", framework.pid, "--rules", folder / "rules")), FRAMEWORK, WAITS)


def test_a_file_pasted_from_a_web_page_reads_the_same(framework, folder):
    text = RULES.read_text().replace(" function=", "\u00a0function=\u200b")
    (folder / "rules").write_bytes(text.replace("\n", "\u00a0\n\u2003").encode())
    check_waits(by_name(dump("-p", framework.pid, "--rules", folder / "rules")), FRAMEWORK, WAITS)


@pytest.mark.parametrize("condition", ["module=PATH", "module=./link", "module=*/framework",
                                       "file=waits/framework.c"])
def test_a_path_matches_as_people_write_it(framework, folder, condition):
    (folder / "link").symlink_to(framework.args[0])
    (folder / "rules").write_text(
        f"lock:latch function=fw_latch_acquire {condition.replace('PATH', framework.args[0])}")
    result = json.loads(stackpause("dump", "-p", framework.pid, "-f", "json", "--rules", "rules",
                                   cwd=folder).stdout)
    assert by_name(result)["latcher"]["kind"] == "latch" and not notes(result, "unused-rules")


def test_rules_that_never_matched_are_named(framework, folder):
    (folder / "rules").write_text("skip function=fw_*\nskip function=fw_typo\n"
                                  "lock function=fw_latch_acquire call=futex\n"
                                  "lock function=fw_latch_acquire call=read\n"
                                  "skip module=/elsewhere/framework\n")
    result = profile("-p", framework.pid, "-n", 2, "--rules", "rules", cwd=folder)
    note, = notes(result, "unused-rules")
    assert "never matched: rules:2, rules:4, rules:5. " in note
    for options in (["-f", "folded"], ["--every", "1s"]):
        assert note in stackpause("-p", framework.pid, "-n", 2, "--rules", "rules", *options,
                                  cwd=folder).stderr


def test_an_active_rule_ranks_a_wait_that_never_ends(framework, folder):
    (folder / "rules").write_text("active function=fw_rpc|run_worker\nidle function=fw_next_job\n"
                                  "skip function=fw_*\n")
    sites = profile("-p", framework.pid, "-n", 10, "--rules", folder / "rules")["sites"]
    assert [site["function"] for site in sites if site["percent"]] == ["vm_call"]


def test_a_rule_for_an_entry_function_leaves_the_site_there(framework, folder):
    (folder / "rules").write_text("lock:latch function=run_latcher\n")
    latcher = by_name(dump("-p", framework.pid, "--rules", folder / "rules"))["latcher"]
    assert (latcher["class"], latcher["function"]) == ("lock", "run_latcher")


def test_the_first_file_wins(framework, folder):
    (folder / "rules").write_text("sleep function=fw_latch_acquire\n")
    threads = by_name(dump("-p", framework.pid, "--rules", folder / "rules", "--rules", RULES))
    assert (threads["latcher"]["class"], threads["leaser"]["class"]) == ("sleep", "lock")


def test_a_mistake_gets_its_line_before_anything_runs(folder):
    (folder / "rules").write_bytes(b"# mine\r\n\r\nskip function=a\r\nlokc function=b\r\n")
    result = stackpause("--rules", "rules", "--", "touch", "ran", cwd=folder, status=125)
    assert result.stderr.startswith("stackpause: rules:4: 'lokc' is not an action")
    assert len(result.stderr.splitlines()) == 1
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("path, cause", [("missing", "No such file"), (".", "Is a directory"),
                                         ("/dev/zero", "over 1 MiB")])
def test_a_file_that_cannot_be_rules_is_refused(framework, folder, path, cause):
    result = stackpause("-p", framework.pid, "--rules", path, cwd=folder, status=2)
    assert cause in result.stderr
