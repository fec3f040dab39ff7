"""Names and unwind rules are found however the program was built."""

import json
import os
import struct

import pytest

from harness import build_go, line_of, need, run
from naming_support import (MARKER_FRAMES, NAMELESS, SAMPLES, as_input, build, frames_at, locate,
                            marker_address, output_of, random_addresses, sections, symbols)


def skip_without_32_bit(tmp_path, flags):
    if "-m32" in flags:
        need("gcc")
        probe = ["gcc", "-m32", SAMPLES / "sample.c", "-o", tmp_path / "probe"]
        if run(*probe, status=None).returncode != 0:
            pytest.skip("gcc-multilib is not installed")


@pytest.mark.parametrize("command", [
    "gcc", "gcc -O0", "gcc -gdwarf-2", "gcc -gdwarf-4", "gcc -gdwarf64", "gcc -gz",
    "gcc -gz=zlib-gnu", "gcc -flto", "gcc -gsplit-dwarf", "gcc -gsplit-dwarf -gdwarf-4",
    "gcc -m32", "gcc -m32 -gz", "gcc -no-pie", "gcc -static", "gcc -fuse-ld=gold",
    "gcc -fuse-ld=mold", "gcc -fno-asynchronous-unwind-tables", "musl-gcc -static",
    "clang", "clang -gdwarf-4", "clang -gsplit-dwarf", "clang -fuse-ld=lld -flto",
])
def test_inlined_frames_and_rules(tmp_path, command):
    compiler, *flags = command.split()
    skip_without_32_bit(tmp_path, flags)
    binary = build(tmp_path / "sample", *flags, compiler=compiler)
    (answer,), description = locate(binary, [marker_address(binary)])
    assert answer["frames"] == MARKER_FRAMES
    assert answer["has_rules"]
    assert description["has_lines"] and description["wanted"] is None


@pytest.mark.parametrize("flags", [[], ["-flto"], ["-gsplit-dwarf"]], ids=["plain", "lto", "split"])
def test_inlined_function_without_linkage_name_gets_its_scopes(tmp_path, flags):
    binary = build(tmp_path / "containers", *flags, compiler="g++", source="containers.cpp")
    frames, _ = frames_at(binary, marker_address(binary))
    assert [frame[0] for frame in frames] == ["shop::(anonymous namespace)::Till::ring",
                                              "shop::close_day(int)"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_discarded_function_does_not_cover_real_code(tmp_path, linker):
    unused = tmp_path / "unused.c"
    unused.write_text("extern volatile int counter;\nvoid unused(void) {\n"
                      + "counter++;\n" * 1000 + f'}}\n#include "{SAMPLES}/sample.c"\n')
    binary = build(tmp_path / "sample", "-O0", "-ffunction-sections", "-Wl,--gc-sections",
                   f"-fuse-ld={linker}", source=unused)
    assert "unused" not in symbols(binary)
    start, _, size = sections(binary)[".text"]
    answers, _ = locate(binary, range(start, start + size))
    files = {frame[1] for answer in answers for frame in answer["frames"]}
    assert files == {None, str(SAMPLES / "sample.c")}


def test_public_alias_variable_and_extent(tmp_path):
    binary = build(tmp_path / "sample")
    table = symbols(binary)
    start, size = table["exported_function"]
    (last, after, counter), _ = locate(
        binary, [start + size - 1, start + size, table["counter"][0] + 3])
    assert last["function"] == {"name": "exported_function", "start": start, "size": size}
    assert after["frames"][-1][0] != "exported_function"
    assert counter["variable"]["name"] == "counter" and counter["frames"] == NAMELESS


@pytest.mark.parametrize("options", [[], ["--debug-dir=/nonexistent"]], ids=["system", "none"])
def test_libc_functions_have_their_public_names(options):
    libc = os.path.realpath(output_of("gcc", "-print-file-name=libc.so.6").strip())
    exported = {name.split("@")[0]: start for name, (start, _) in symbols(libc, "-D").items()}
    names = ["read", "pthread_mutex_lock", "free", "open", "raise", "nanosleep"]
    answers, _ = locate(libc, [exported[name] for name in names], *options)
    assert [answer["frames"][-1][0] for answer in answers] == names


def test_stripped_function_does_not_take_its_neighbours_name(tmp_path):
    binary = build(tmp_path / "sample", "-rdynamic")
    table = symbols(binary)
    start, size = table["hidden_function"]
    run("strip", binary)
    answers, description = locate(binary, [table["exported_function"][0],
                                           *range(start, start + size)])
    assert answers[0]["frames"] == [["exported_function", None, 0]]
    assert all(answer["frames"] == NAMELESS for answer in answers[1:])
    build_id = description["build_id"]
    assert description["wanted"] == f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
    assert not description["has_lines"]


@pytest.mark.parametrize("flags", [
    "-fuse-ld=bfd", "-fuse-ld=lld", "-fuse-ld=mold", "-Wl,-z,ibtplt", "-m32", "-m32 -no-pie",
])
def test_plt_stub_is_named_after_its_target(tmp_path, flags):
    skip_without_32_bit(tmp_path, flags)
    binary = build(tmp_path / "sample", *flags.split())
    start, size = symbols(binary)["exported_function"]
    code = output_of("objdump", "-d", f"--start-address={start}", f"--stop-address={start + size}",
                     "--no-show-raw-insn", binary)
    jumps = [line.split() for line in code.splitlines() if "\tjmp" in line or "\tcall" in line]
    frames, _ = frames_at(binary, int(jumps[-1][2], 16))
    assert frames == [["puts@plt", None, 0]]


def as_loaded(library, load_address):
    """The bytes as a loader leaves them: no section headers, and relocated dynamic entries."""
    _, offset, size = sections(library)[".dynamic"]
    image = bytearray(library.read_bytes()[:offset + size])
    pointer_tags = {4, 5, 6, 0x6ffffef5}  # DT_HASH, DT_STRTAB, DT_SYMTAB, DT_GNU_HASH
    for entry in range(offset, offset + size, 16):
        tag, value = struct.unpack_from("<QQ", image, entry)
        if tag in pointer_tags:
            struct.pack_into("<Q", image, entry + 8, value + load_address)
    return image


@pytest.mark.parametrize("hash_style, relocation", [("gnu", 0x7f0000000000), ("sysv", 0)])
def test_image_from_memory_has_exported_names_and_rules(tmp_path, hash_style, relocation):
    library = build(tmp_path / "sample.so", "-shared", "-fPIC", f"-Wl,--hash-style={hash_style}")
    table = symbols(library)
    image = tmp_path / "image"
    image.write_bytes(as_loaded(library, relocation))
    names = ["exported_function", "main", "hidden_function"]
    answers, _ = locate(image, [table[name][0] for name in names], "--loaded-at=7f0000000000")
    assert [answer["frames"][0][0] for answer in answers] == ["exported_function", "main", None]
    assert all(answer["has_rules"] for answer in answers)


def test_go_is_named_as_its_dwarf_has_it(tmp_path):
    full, stripped = build_go("naming/hello.go"), tmp_path / "stripped"
    run("strip", full, "-o", stripped)
    addresses = [symbols(full)["main.part"][0], *random_addresses(full, 500)]
    named, description = locate(stripped, addresses)
    blocks = output_of("llvm-symbolizer", "--output-style=JSON", "-e", full,
                       input=as_input(addresses))
    by_dwarf = [[[frame["FunctionName"].removesuffix(".abi0"), frame["Line"]]
                 for frame in json.loads(block)["Symbol"]] for block in blocks.splitlines()]

    assert description["has_lines"]
    assert locate(full, addresses)[0][0]["has_rules"]
    [[function, file, line]] = named[0]["frames"]
    assert (function, file) == ("main.part", str(SAMPLES / "hello.go"))
    assert line - line_of("naming/hello.go", "part") in (0, 1)
    pairs = [(frames, [[function, line] for function, _, line in ours["frames"]])
             for frames, ours in zip(by_dwarf, named) if frames[0][1] and ours["frames"][0][2]]
    assert sum(len(frames) > 1 for frames, _ in pairs) > 30
    assert len(pairs) > 400
    assert [pair for pair in pairs if pair[0] != pair[1]] == []
