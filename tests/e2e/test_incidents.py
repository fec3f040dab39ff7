"""A run that outlives restarts, bounds its disk, and is asked about a time of day afterwards."""

import datetime
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from harness import (PATIENCE, STACKPAUSE, build, line_of, need_root, profile, stackpause,
                     wait_until)
from waiting import ask_so_far

SERVICE = "incidents/service.c"
ZONE = {**os.environ, "TZ": "XYZ-5:30"}


def clock(unix_time, form="%H:%M:%S.%f"):
    zone = datetime.timezone(datetime.timedelta(hours=5, minutes=30))
    return datetime.datetime.fromtimestamp(unix_time, zone).strftime(form)


@pytest.fixture
def service(folder):
    """Under a name that no other process has."""
    return shutil.copy(build(SERVICE), folder / folder.name)


def resident_kb(pid):
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])


def test_follow_and_keep_outlive_restarts(start, folder, service):
    foreign = folder / "run-20000101-000000.000.sp"
    foreign.write_text("not ours")

    def pieces():
        return sorted(set(folder.glob("run-*.sp")) - {foreign})

    def await_pieces(count):
        for _ in range(count):
            before = pieces()[-1:]
            wait_until(lambda: pieces()[-1:] != before, "a new file has begun")
    sampler = start(STACKPAUSE, "-p", folder.name, "--follow", "--every", "300ms", "--keep", 8,
                    "--save", folder / "run-%t.sp", "-o", "/dev/null", ready=False, env=ZONE)
    sizes = []
    for _ in range(3):
        target = start(service)
        await_pieces(3)
        sizes.append(resident_kb(sampler.await_sampling()))
        target.end()
    target = start(service)
    await_pieces(2)
    began = target.ask()
    await_pieces(1)
    assert resident_kb(sampler.await_sampling()) < sizes[1] + 2048
    sampler.send_signal(signal.SIGINT)
    assert sampler.wait(PATIENCE) == 0
    assert (len(pieces()), foreign.read_text()) == (8, "not ours")

    def report(*options):
        return json.loads(stackpause("report", *reversed(pieces()), "-f", "json", *options,
                                     env=ZONE).stdout)
    whole = report("--by", "time")
    assert len(whole["runs"]) == 1 and 2 < whole["wall_seconds"] < 2.5
    locked = [step["start_time"] for step in whole["steps"] if step["seconds"]["lock"] > 0.05]
    assert datetime.datetime.fromisoformat(locked[0]).timestamp() == pytest.approx(began, abs=0.15)
    during = report("--from", clock(began + 0.1), "--to", clock(began + 0.9))
    assert during["wall_seconds"] == pytest.approx(0.8, abs=0.05)
    assert [(site["line"], round(site["threads"], 1)) for site in during["sites"]
            if site["class"] == "lock"] == [(line_of(SERVICE, "tick"), 1)]
    assert clock(began, "  %H:%M:%S.") in stackpause("report", *pieces(), "--by", "time",
                                                     env=ZONE).stdout
    assert "give a time between" in stackpause("report", *pieces(), "--from", clock(began + 60),
                                               env=ZONE, status=2).stderr


def test_each_stretch_gets_a_result_file(start, folder, service):
    stackpause("-p", start(service).pid, "-d", "1s", "--every", "200ms", "--keep", 2,
               "-o", folder / "at-%t.json")
    ends = [json.loads(path.read_text())["window"]["end_seconds"]
            for path in sorted(folder.glob("at-*"))]
    assert len(ends) == 2 and ends[0] < ends[1] == pytest.approx(1, abs=0.1)


def test_a_cgroups_processes_present_and_future(start, service):
    need_root("to make a cgroup")
    root = next(path for path in map(Path, ["/sys/fs/cgroup", "/sys/fs/cgroup/unified",
                                            "/sys/fs/cgroup/pids"])
                if (path / "cgroup.procs").exists())
    group = root / f"stackpause-{os.getpid()}"
    (group / "inner").mkdir(parents=True)
    first, later, outsider = (start(service) for _ in range(3))
    try:
        assert "no process in" in stackpause("--cgroup", group, status=1).stderr
        (group / "cgroup.procs").write_text(str(first.pid))
        threads = profile("--cgroup", group, "-n", 3)["threads"]
        assert {each["pid"] for each in threads} == {first.pid}
        sampler = start(STACKPAUSE, "--cgroup", group, "-d", "1h", "-f", "json", ready=False)
        sampler.await_sampling()
        first.end()
        (group / "inner/cgroup.procs").write_text(str(later.pid))
        pids = wait_until(lambda: later.pid in (found := {
            each["pid"] for each in ask_so_far(sampler)["threads"]}) and found, "it is taken in")
        assert outsider.pid not in pids
    finally:
        first.end()
        later.end()
        (group / "inner").rmdir()
        group.rmdir()


@pytest.mark.parametrize("arguments, status, words", [
    (["-p", 1, "--follow"], 2, "give -p NAME"),
    (["-p", "no-such-name", "--follow", "-d", "100ms"], 1, "none came within -d"),
    (["--cgroup", "no/such/group"], 1, "there is no cgroup"),
    (["-p", 1, "--keep", 3], 2, "add --every T"),
    (["-p", 1, "--timeout", 3], 2, "use -d"),
    (["report", "--from", "25:61", "x.sp"], 2, "not a time of day")])
def test_a_refusal_names_its_cause(arguments, status, words):
    assert words in " ".join(stackpause(*arguments, status=status).stderr.split())
