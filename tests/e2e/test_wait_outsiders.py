"""Waits whose cause lies outside the sample: another process, or a cgroup."""

import contextlib
import gzip
import os
import re
import socket
import sys
from pathlib import Path

import pytest

from harness import STACKPAUSE, Process, need, need_root, run, stackpause, wait_until
from waiting import ask_so_far, await_object, by_name, dump, flowing, settle


def wait_of(pid):
    """The search for an outsider is spread over many pauses on a machine with many descriptors."""
    settle(pid)
    return await_object("(pid", "-p", pid)


@pytest.mark.parametrize("channel", ["pipe", "fifo", "socket"])
def test_a_pipe_names_the_outsider_that_keeps_it_open(start, folder, channel):
    if channel == "fifo":
        os.mkfifo(folder / "fifo")
        ends = [os.open(folder / "fifo", os.O_RDONLY | os.O_NONBLOCK),
                os.open(folder / "fifo", os.O_WRONLY)]
        os.set_blocking(ends[0], True)
    else:
        ends = os.pipe() if channel == "pipe" else [end.detach() for end in socket.socketpair()]
    name = {"pipe": f"pipe:[{os.fstat(ends[0]).st_ino}]", "fifo": folder / "fifo",
            "socket": "socket pair"}[channel]
    keeper = start("sleep", 3600, stdout=ends[1], ready=False)
    reader = start("cat", stdin=ends[0], ready=False)
    start("sleep", 3600, stdin=ends[0], ready=False)
    for end in ends:
        os.close(end)
    site = wait_of(reader.pid)
    assert site["object"] == f"{name}, kept open by sleep (pid {keeper.pid})"
    assert "outside" in site["holder_status"]
    assert "deadlock" not in stackpause("dump", "-p", reader.pid).stdout


def test_a_full_pipe_names_its_outside_reader(start):
    reader = start("sleep", 3600, ready=False)
    writer = start("yes", stdout=reader.stdin, ready=False)
    assert wait_of(writer.pid)["object"].endswith(f"kept open by sleep (pid {reader.pid})")


def test_a_wait_on_two_pipes_names_the_daemon_that_has_both(start):
    script = ("import subprocess as s; s.run('sleep 3600 & echo $! >&0', shell=True, "
              "stdin=1, capture_output=True)")
    waiter = start(sys.executable, "-c", script, ready=False)
    daemon = waiter.read_line()
    assert wait_of(waiter.pid)["object"] == f"pipes, kept open by sleep (pid {daemon})"


@contextlib.contextmanager
def mounted(point, *arguments):
    need_root("to mount file systems")
    point.mkdir()
    run("mount", *arguments, point)
    try:
        yield point
    finally:
        run("umount", "--lazy", point)


@contextlib.contextmanager
def twin_files(folder, system):
    """Two files with one inode number."""
    with contextlib.ExitStack() as mounts:
        if system == "btrfs":
            run("truncate", "-s", "128M", folder / "disk")
            run(need("mkfs.btrfs"), "-q", folder / "disk")
            top = mounts.enter_context(mounted(folder / "top", "-o", "loop", folder / "disk"))
            places = [top / "one", top / "two"]
            for place in places:
                run(need("btrfs"), "subvolume", "create", place)
        else:
            places = [mounts.enter_context(mounted(folder / name, "-t", "tmpfs", "none"))
                      for name in ("one", "two")]
        for place in places:
            (place / "data").touch()
        if system == "overlay":
            (folder / "empty").mkdir()
            places = [mounts.enter_context(mounted(
                place.with_suffix(".over"), "-t", "overlay", "none", "-o",
                f"lowerdir={place}:{folder}/empty")) for place in places]
        files = [place / "data" for place in places]
        assert files[0].stat().st_ino == files[1].stat().st_ino
        yield files


@pytest.mark.parametrize("system", ["tmpfs", "overlay", "btrfs"])
def test_a_file_lock_is_not_confused_with_one_on_an_equal_inode(start, folder, system):
    def lock(file):
        process = start("flock", "--no-fork", file, "sleep", 3600, ready=False)
        settle(process.pid)
        return process.pid

    with twin_files(folder, system) as files:
        holders = [lock(file) for file in files]
        for file, holder in zip(files, holders):
            waiter = lock(file)
            assert by_name(dump("-p", waiter))["flock"]["object"] == (
                f"{file}, held by sleep (pid {holder})")
            both = by_name(dump("-p", waiter, "-p", holders[0], "-p", holders[1]))
            assert both["flock"]["holder"]["pid"] == holder


def hierarchy(controller):
    """Where version 1 has it mounted; with None, where version 2 is."""
    need_root("to make a cgroup")
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    for _, point, kind, options, *_ in mounts:
        if kind == "cgroup" and controller in options.split(","):
            return Path(point)
        if kind == "cgroup2" and not controller:
            return Path(point)
    return None


@contextlib.contextmanager
def cgroup(parent, name):
    group = parent / f"stackpause-{name}-{os.getpid()}"
    group.mkdir()
    try:
        yield group
    finally:
        wait_until(lambda: not (group / "cgroup.procs").read_text(), "the cgroup is empty")
        group.rmdir()


@pytest.mark.parametrize("version", [1, 2])
def test_a_frozen_cgroup_is_named(version):
    top = hierarchy("freezer" if version == 1 else None)
    if not top:
        pytest.skip(f"needs a freezer of version {version}")
    with cgroup(top, "outer") as outer, cgroup(outer, "inner") as inner, \
            Process("sleep", 3600, ready=False) as target:
        (inner / "cgroup.procs").write_text(str(target.pid))
        settle(target.pid)
        switch, on, off = ((outer / "freezer.state", "FROZEN", "THAWED") if version == 1
                           else (outer / "cgroup.freeze", "1", "0"))
        with Process(STACKPAUSE, "-p", target.pid, "-d1h", "-f", "json", ready=False) as sampler:
            def seconds(wait_class):
                threads = ask_so_far(sampler)["threads"]
                return sum(thread["seconds"][wait_class] for thread in threads)

            sampler.await_sampling()
            wait_until(lambda: seconds("sleep"), "it is seen asleep")
            try:
                switch.write_text(on)
                wait_until(lambda: seconds("stopped"), "it is seen frozen")
                [thread] = dump("-p", target.pid)["dump"]
                assert (thread["class"], thread["kind"], thread["cut"]) == (
                    "stopped", "frozen", None)
                assert "by a frozen cgroup" in flowing(stackpause("-p", target.pid, "-n", 3).stdout)
                asleep = seconds("sleep")
            finally:
                switch.write_text(off)
            wait_until(lambda: seconds("sleep") > asleep, "it is seen asleep again")


def limit(group, cpus):
    if (group / "cpu.max").exists():
        (group / "cpu.max").write_text(f"{int(cpus * 100000)} 100000")
    else:
        (group / "cpu.cfs_quota_us").write_text(str(int(cpus * 100000)))


def contained(group, top, remount=True):
    """The start of a command that runs in the group, with namespaces as a container has them."""
    kind = "-t cgroup2" if (group / "cpu.max").exists() else "-t cgroup -o " + next(
        line.split(":")[1] for line in Path("/proc/self/cgroup").read_text().splitlines()
        if "cpu" in line.split(":")[1].split(","))
    mount = f"umount -l {top} && mount {kind} none {top} && " if remount else ""
    return ("sh", "-c", f'echo $$ >{group}/cgroup.procs && exec "$@"', "-",
            need("unshare"), "-Cm", "sh", "-c", mount + 'exec "$@"', "-")


def allowed_cpus(pid, under):
    recording = stackpause("-p", pid, "-n", 1, "--save", "-", under=under, text=False).stdout
    return float(re.search(rb'"cpus": ?([\d.]+)', gzip.decompress(recording))[1])


def test_a_cgroups_limit_is_found_from_any_namespace():
    top = hierarchy("cpu") or hierarchy(None)
    with cgroup(top, "target") as theirs, cgroup(top, "sampler") as ours:
        limit(theirs, 0.5)
        limit(ours, 0.75)
        with Process(*contained(theirs, top), "sh", "-c", "echo ready; exec sleep 3600") as target:
            places = {"host": (), "sibling": contained(ours, top),
                      "sibling with the host's mounts": contained(ours, top, remount=False),
                      "inside": contained(theirs, top),
                      "inside with the host's mounts": contained(theirs, top, remount=False)}
            assert {place: allowed_cpus(target.pid, under)
                    for place, under in places.items()} == dict.fromkeys(places, 0.5)


def test_a_shells_flock_is_held_by_whoever_has_the_descriptor(start, folder):
    path = folder / "lock"
    keeper = start("sh", "-c", f"exec 9>{path}; flock 9; echo ready; exec sleep 3600")
    waiter = start(need("flock"), path, "true", ready=False)
    assert wait_of(waiter.pid)["object"] == f"{path}, held by sleep (pid {keeper.pid})"
