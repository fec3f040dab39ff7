"""What the naming tests share: building samples, and asking tests/tools/locate.c about them."""

import json
import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
SAMPLES = REPOSITORY / "tests/targets/naming"
LOCATE = REPOSITORY / os.environ.get("STACKPAUSE_BUILD", "build") / "tools/locate"

# The samples store this constant in their innermost inlined function.
MARKER = (12345).to_bytes(4, "little")


def need(*tools):
    for tool in tools:
        if not shutil.which(tool):
            pytest.skip(f"{tool} is not installed")


def run(*command, **options):
    need(command[0])
    result = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                            timeout=120, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def build(output, *flags, compiler="gcc", source="sample.c"):
    for flag in map(str, flags):
        if flag.startswith("-fuse-ld="):
            need("ld." + flag.split("=")[1])
    output.parent.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O2", "-g", SAMPLES / source, *flags, "-o", output.name, cwd=output.parent)
    return output


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def locate(binary, addresses, *options, env=None):
    """Returns an answer for each address, and the description of the file."""
    assert LOCATE.exists(), "run `make build/tools/locate` first"
    output = run(LOCATE, *options, binary, input=as_input(addresses), env=env)
    *answers, description = map(json.loads, output.splitlines())
    assert description["descriptors_held"] == 0 or "--debuginfod" in options
    return answers, description


def frames_at(binary, address, *options, env=None):
    answers, description = locate(binary, [address], *options, env=env)
    return answers[0]["frames"], description


def symbols(binary, *options):
    """Maps each name to its start and size."""
    rows = (line.split(maxsplit=3) for line in run("nm", "-S", *options, binary).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def sections(binary):
    """Maps each name to its address, offset and size."""
    rows = (line.split() for line in run("objdump", "-h", binary).splitlines())
    return {row[1]: (int(row[3], 16), int(row[5], 16), int(row[2], 16))
            for row in rows if len(row) == 7 and row[0].isdigit()}


def random_addresses(binary, count):
    start, _, size = sections(binary)[".text"]
    generator = random.Random(1)
    return [start + generator.randrange(size) for _ in range(count)]


def marker_address(binary):
    start, offset, size = sections(binary)[".text"]
    return start + binary.read_bytes()[offset:offset + size].index(MARKER)


def marked_line(source, mark):
    lines = (SAMPLES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark}" in line)


MARKER_FRAMES = [
    ["inlined_leaf", str(SAMPLES / "sample.c"), marked_line("sample.c", "leaf")],
    ["hidden_function", str(SAMPLES / "sample.c"), marked_line("sample.c", "call")],
]
NAMELESS = [[None, None, 0]]
