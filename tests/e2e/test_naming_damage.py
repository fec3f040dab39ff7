"""Damaged files cost names, but never crash or hang the program."""

import json
import os
import random
import struct
import subprocess

import pytest

from harness import need, run
from naming_support import (LOCATE, MARKER_FRAMES, as_input, build, garble, marker_address,
                            random_addresses, sections)

ROUNDS = int(os.environ.get("STACKPAUSE_GARBLE_ROUNDS", 60))


@pytest.mark.parametrize("command, victim", [
    ("gcc sample.c", "sample"),
    ("gcc sample.c -gz -gdwarf-4 -fno-asynchronous-unwind-tables", "sample"),
    ("gcc sample.c -gsplit-dwarf", "sample.dwo"),
    ("clang++ containers.cpp", "sample"),
])
def test_garbled_file(tmp_path, command, victim):
    compiler, source, *flags = command.split()
    binary = build(tmp_path / "sample", *flags, compiler=compiler, source=source)
    stubs = sections(binary)[".plt"][0]
    addresses = [marker_address(binary), stubs + 16, *random_addresses(binary, 30)]
    path = tmp_path / victim
    original = path.read_bytes()
    headers = [(0, 64), (64, 700), (len(original) - 700, 700)]
    regions = 2 * headers + [(offset, size) for name, (_, offset, size) in sections(path).items()
                             if name.startswith((".debug", ".dyn", ".eh", ".gnu", ".note", ".rel"))]
    for seed in range(ROUNDS):
        path.write_bytes(garble(original, regions, random.Random(seed)))
        result = subprocess.run([LOCATE, binary], input=as_input(addresses), text=True,
                                capture_output=True, timeout=20)
        if result.returncode == 0:
            assert result.stdout.count("\n") == len(addresses) + 1, f"seed {seed}"
        else:
            assert "is not ELF for" in result.stderr, f"seed {seed}: {result.returncode}"


def test_a_small_section_cannot_unpack_to_fill_the_memory(tmp_path):
    binary, size = build(tmp_path / "sample", "-gz"), 1 << 30
    packed = run("sh", "-c", f"head -c {size} /dev/zero | zstd -1", text=False).stdout
    zstd_header = struct.pack("<IIQQ", 2, 0, size, 1)
    # The section is moved to the file's end, by its entry in the table of sections.
    data = binary.read_bytes()
    _, offset, _ = sections(binary)[".debug_info"]
    entry = data.rindex(struct.pack("<QQ", 0, offset)) + 8
    binary.write_bytes(data[:entry] + struct.pack("<QQ", len(data), len(zstd_header + packed))
                       + data[entry + 16:] + zstd_header + packed)
    result = run(need("time"), "-f", "%M", LOCATE, binary,
                 input=as_input([marker_address(build(tmp_path / "whole"))]))
    assert json.loads(result.stdout.splitlines()[0])["frames"] == [["hidden_function", None, 0]]
    assert int(result.stderr) < 200_000, "kilobytes"


@pytest.mark.parametrize("victim", ["sample", "sample.dwo"])
def test_file_truncated_while_it_is_mapped(tmp_path, victim):
    binary = build(tmp_path / "sample", "-gsplit-dwarf")
    question = as_input([marker_address(binary)])
    later_questions = question + as_input(random_addresses(binary, 20))
    with subprocess.Popen([LOCATE, binary], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as driver:
        driver.stdin.write(question)
        driver.stdin.flush()
        assert json.loads(driver.stdout.readline())["frames"] == MARKER_FRAMES
        os.truncate(tmp_path / victim, 0)
        output, _ = driver.communicate(later_questions, timeout=20)
    assert driver.returncode == 0 and len(output.splitlines()) == 22
