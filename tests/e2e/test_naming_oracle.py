"""Functions, lines and inlined frames agree with llvm-symbolizer at random addresses."""

import json
import os
import re
from collections import defaultdict

import pytest

from harness import need, run
from naming_support import SAMPLES, as_input, build, locate, output_of, random_addresses, symbols

ADDRESS_COUNT = 1000
CLONE_SUFFIXES = re.compile(r"(\.(cold|isra|constprop|part|lto_priv|llvm|localalias|\d+))+$")


def ask_llvm(binary, addresses):
    output = output_of("llvm-symbolizer", "--output-style=JSON", "--no-demangle", f"--obj={binary}",
                       input=as_input(addresses), env={"PATH": os.environ["PATH"]})
    return [[(frame["FunctionName"], frame["FileName"], frame["Line"])
             for frame in json.loads(line)["Symbol"]] for line in output.splitlines()]


def demangle_all(names):
    names = sorted(names)
    bare = "".join(CLONE_SUFFIXES.sub("", name) + "\n" for name in names)
    readable = output_of("c++filt", "--no-verbose", "--no-recurse-limit", input=bare)
    return dict(zip(names, readable.splitlines()))


def is_same_function(ours, linker_name, readable):
    if not ours or not linker_name:
        return not ours and not linker_name
    if linker_name.startswith("_Z"):
        # We drop a template's return type.
        return readable == ours or readable.endswith(" " + ours)
    # Without a linkage name, llvm-symbolizer gives the bare name and we add the scopes.
    return readable == ours or ours.endswith("::" + readable)


def compare(binary):
    addresses = random_addresses(binary, ADDRESS_COUNT)
    answers, _ = locate(binary, addresses)
    expected = ask_llvm(binary, addresses)
    table = symbols(binary)
    aliases = defaultdict(list)
    for name, (start, _) in table.items():
        aliases[start].append(name)
    readable = demangle_all({frame[0] for frames in expected for frame in frames} | set(table))

    differences = []
    for address, answer, theirs in zip(addresses, answers, expected):
        ours = answer["frames"]
        names = [[name] for name, _, _ in theirs]
        if theirs[-1][0] in table:
            # Identical functions may be folded into one, and either name is right.
            names[-1] = aliases[table[theirs[-1][0]][0]]
        elif not theirs[-1][2] and not ours[-1][0]:
            # llvm-symbolizer lets a symbol without a size run on; we may leave the code nameless.
            names[-1] = [""]
        same_names = all(any(is_same_function(frame[0], name, readable.get(name)) for name in group)
                         for frame, group in zip(ours, names))
        # Without a line, llvm-symbolizer takes a file from the symbol table; we give none.
        same_lines = all(a[2] == b[2] and (not b[2] or a[1] == b[1]) for a, b in zip(ours, theirs))
        if len(ours) != len(theirs) or not same_names or not same_lines:
            differences.append((hex(address), ours, theirs))
    assert not differences, f"{len(differences)} differ, such as {differences[:2]}"
    assert sum(len(answer["frames"]) > 1 for answer in answers) > ADDRESS_COUNT // 4


@pytest.mark.parametrize("compiler, flags", [
    ("g++", []),
    ("g++", ["-gdwarf-4", "-gz"]),
    ("clang++", []),
    ("clang++", ["-gsplit-dwarf"]),
], ids=["gcc", "gcc-dwarf4-compressed", "clang", "clang-split"])
def test_cpp_agrees_with_llvm(tmp_path, compiler, flags):
    compare(build(tmp_path / "containers", *flags, compiler=compiler, source="containers.cpp"))


def test_rust_agrees_with_llvm(tmp_path):
    need("rustc")
    if run("rustc", "--version", status=None).returncode != 0:
        pytest.skip("rustup has no toolchain for this user")
    run("rustc", "-O", "-g", SAMPLES / "words.rs", "-o", tmp_path / "words")
    compare(tmp_path / "words")
