"""Separate debug files are found wherever they are kept, and only the right build's are used."""

import lzma
import os
import shutil

import pytest

from harness import need, run
from naming_support import (LOCATE, MARKER_FRAMES, NAMELESS, build, frames_at, locate,
                            marker_address, random_addresses)


class Split:
    """A stripped sample, and its debug file kept out of the way."""

    def __init__(self, directory, *flags, link=True):
        self.binary = build(directory / "bin/sample", *flags)
        self.address = marker_address(self.binary)
        self.debug = directory / "sample.dbg"
        run("objcopy", "--only-keep-debug", self.binary, self.debug)
        run("strip", self.binary)
        if link:
            run("objcopy", f"--add-gnu-debuglink={self.debug}", self.binary)
        build_id = self.build_id = locate(self.binary, [])[1]["build_id"]
        self.build_id_path = build_id and f".build-id/{build_id[:2]}/{build_id[2:]}.debug"

    def frames(self, *options, env=None):
        return frames_at(self.binary, self.address, *options, env=env)


def place(source, destination):
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, destination)
    return destination


@pytest.mark.parametrize("where", [
    "bin/sample.dbg", "bin/.debug/sample.dbg", "debug/{directory}/sample.dbg", "debug/sample.dbg",
])
@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_link(tmp_path, where, build_id):
    split = Split(tmp_path, f"-Wl,--build-id={build_id}")
    assert split.frames()[0] == NAMELESS
    place(split.debug, tmp_path / where.format(directory=split.binary.parent))
    assert split.frames(f"--debug-dir={tmp_path}/debug")[0] == MARKER_FRAMES


@pytest.mark.parametrize("where", ["{build_id_path}", "any-name"])
def test_build_id_in_second_debug_directory(tmp_path, where):
    split = Split(tmp_path, link=False)
    place(split.debug, tmp_path / "debug" / where.format(build_id_path=split.build_id_path))
    frames, _ = split.frames(f"--debug-dir={tmp_path}/bin", f"--debug-dir={tmp_path}/debug")
    assert frames == MARKER_FRAMES


def test_suggested_path_works(tmp_path):
    split = Split(tmp_path)
    option = f"--debug-dir={tmp_path}/debug"
    place(split.debug, tmp_path / split.frames(option)[1]["wanted"])
    assert split.frames(option)[0] == MARKER_FRAMES


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_another_builds_file_is_rejected(tmp_path, build_id):
    split = Split(tmp_path, f"-Wl,--build-id={build_id}")
    other = Split(tmp_path / "other", "-O1", f"-Wl,--build-id={build_id}")
    stale = place(other.debug, tmp_path / "bin/sample.dbg")
    frames, description = split.frames()
    assert frames == NAMELESS and description["rejected"] == str(stale)

    place(split.debug, tmp_path / "bin/.debug/sample.dbg")
    frames, description = split.frames()
    assert frames == MARKER_FRAMES and description["rejected"] is None


def test_link_in_the_targets_root_is_followed_inside_it(tmp_path):
    split = Split(tmp_path)
    place(split.debug, tmp_path / "store/file")
    link = tmp_path / "usr/lib/debug" / split.build_id_path
    link.parent.mkdir(parents=True)
    link.symlink_to("/store/file")
    assert frames_at("/bin/sample", split.address, f"--root={tmp_path}")[0] == MARKER_FRAMES


def test_fifo_is_not_opened(tmp_path):
    split = Split(tmp_path)
    os.mkfifo(tmp_path / "bin/sample.dbg")
    assert split.frames(f"--debug-dir={tmp_path}/bin")[0] == NAMELESS


def test_debug_frame_in_a_debug_file(tmp_path):
    split = Split(tmp_path, "-fno-asynchronous-unwind-tables", "-gz")
    assert not locate(split.binary, [split.address])[0][0]["has_rules"]
    assert locate(split.binary, [split.address], f"--debug-dir={tmp_path}")[0][0]["has_rules"]


def test_mini_debug_info(tmp_path):
    split = Split(tmp_path, link=False)
    run("strip", "--strip-debug", split.debug)
    packed = tmp_path / "packed.xz"
    packed.write_bytes(lzma.compress(split.debug.read_bytes()))
    run("objcopy", f"--add-section=.gnu_debugdata={packed}", split.binary)
    frames, description = split.frames()
    assert frames == [["hidden_function", None, 0]]
    assert not description["has_lines"]


def test_split_dwarf_moved_missing_or_not_a_file(tmp_path):
    address = marker_address(build(tmp_path / "built/sample", "-gsplit-dwarf"))
    moved = (tmp_path / "built").rename(tmp_path / "moved")
    assert frames_at(moved / "sample", address)[0] == MARKER_FRAMES

    lines_only = [["hidden_function", *MARKER_FRAMES[0][1:]]]
    (part,) = moved.glob("*.dwo")
    part.unlink()
    assert frames_at(moved / "sample", address)[0] == lines_only
    os.mkfifo(part)
    assert frames_at(moved / "sample", address)[0] == lines_only


@pytest.mark.parametrize("form", [[], ["--dwarf-5"]], ids=["debugaltlink", "debug_sup"])
def test_dwz_shared_file_is_used_only_if_it_matches(tmp_path, form):
    binary = build(tmp_path / "containers", compiler="g++", source="containers.cpp")
    addresses = random_addresses(binary, 300)
    expected, _ = locate(binary, addresses)
    shared = tmp_path / "shared.debug"
    run(need("dwz"), *form, "-m", shared, "-M", shared.name, binary,
        place(binary, tmp_path / "twin"))
    assert locate(binary, addresses)[0] == expected

    shutil.copy(build(tmp_path / "other"), shared)
    answers, description = locate(binary, addresses)
    assert description["rejected"] == str(shared)
    for answer, whole in zip(answers, expected):
        assert answer["frames"][-1] == whole["frames"][-1]


def test_debuginfod_without_servers_says_what_to_do():
    need("debuginfod")
    result = run(LOCATE, "--debuginfod", LOCATE, env={}, status=1)
    assert "DEBUGINFOD_URLS is not set" in result.stderr
