"""Whatever Yama's setting is here, what it allows works, and what it forbids is refused with the
cure. scripts/matrix runs these under each setting."""

import json
import shutil
from pathlib import Path

import pytest

from harness import STACKPAUSE, build, need_root, run
from servers import unprivileged

SETTING = Path("/proc/sys/kernel/yama/ptrace_scope")
SCOPE = int(SETTING.read_text()) if SETTING.exists() else 0


def check_outcome(folder, arguments, user, forbidden_from, refused_status):
    program = shutil.copy(STACKPAUSE, folder)
    result = run(program, "--idle", "-f", "json", "-o", "-", *arguments, cwd=folder,
                 status=0 if SCOPE < forbidden_from else refused_status, **user)
    if SCOPE < forbidden_from:
        return json.loads(result.stdout)
    assert f"ptrace_scope is {SCOPE}" in result.stderr
    assert (f"sudo {program}" in result.stderr) == (SCOPE < 3)
    return None


@pytest.mark.parametrize("is_root", [False, True], ids=["user", "root"])
def test_attaching(start, folder, is_root):
    need_root("to be two users")
    user = {} if is_root else unprivileged(folder)
    target = start(build("stacks/chain.c"), **user)
    report = check_outcome(folder, ["-p", target.pid, "-n", 5], user, 3 if is_root else 1, 1)
    assert not report or "block" in {site["function"] for site in report["sites"]}


@pytest.mark.parametrize("is_root", [False, True], ids=["user", "root"])
def test_launching_reads_even_an_orphan(folder, is_root):
    need_root("to be two users")
    user = {} if is_root else unprivileged(folder)
    report = check_outcome(folder, ["--", "sh", "-c", "touch ran; (sleep 1 &) | cat"], user,
                           3 if is_root else 2, 125)
    assert (folder / "ran").exists() == bool(report)
    assert not report or "sleep" in {site["module"] for site in report["sites"]}
