"""What the naming tests share: building samples, and asking tests/tools/locate.c about them."""

import json
import random

from harness import BUILD, TARGETS, line_of, need, run

SAMPLES = TARGETS / "naming"
LOCATE = BUILD / "tools/locate"

# The samples store this constant in their innermost inlined function.
MARKER = (12345).to_bytes(4, "little")


def output_of(program, *arguments, **options):
    return run(need(str(program)), *arguments, **options).stdout


def build(output, *flags, compiler="gcc", source="sample.c"):
    for flag in map(str, flags):
        if flag.startswith("-fuse-ld="):
            need("ld." + flag.split("=")[1])
    output.parent.mkdir(parents=True, exist_ok=True)
    run(need(compiler), "-O2", "-g", SAMPLES / source, *flags, "-o", output.name, cwd=output.parent)
    return output


def as_input(addresses):
    return "".join(f"{address:#x}\n" for address in addresses)


def locate(binary, addresses, *options, env=None):
    """Returns an answer for each address, and the description of the file."""
    assert LOCATE.exists(), "run `make build/tools/locate` first"
    output = output_of(LOCATE, *options, binary, input=as_input(addresses), env=env)
    *answers, description = map(json.loads, output.splitlines())
    assert description["descriptors_held"] == 0 or "--debuginfod" in options
    return answers, description


def frames_at(binary, address, *options, env=None):
    answers, description = locate(binary, [address], *options, env=env)
    return answers[0]["frames"], description


def symbols(binary, *options):
    """Maps each name to its start and size."""
    rows = (line.split(maxsplit=3) for line in output_of("nm", "-S", *options, binary).splitlines())
    return {row[3]: (int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}


def sections(binary):
    """Maps each name to its address, offset and size."""
    rows = (line.split() for line in output_of("objdump", "-h", binary).splitlines())
    return {row[1]: (int(row[3], 16), int(row[5], 16), int(row[2], 16))
            for row in rows if len(row) == 7 and row[0].isdigit()}


def random_addresses(binary, count):
    start, _, size = sections(binary)[".text"]
    generator = random.Random(1)
    return [start + generator.randrange(size) for _ in range(count)]


def marker_address(binary):
    start, offset, size = sections(binary)[".text"]
    return start + binary.read_bytes()[offset:offset + size].index(MARKER)


def garble(original, regions, generator):
    """Cuts the file short, or changes some bytes in one of the (offset, size) regions."""
    data = bytearray(original)
    if generator.random() < 0.1:
        return data[:generator.randrange(len(data))]
    offset, size = generator.choice(regions)
    for _ in range(generator.choice([1, 4, 40])):
        data[offset + generator.randrange(size)] = generator.choice(
            [0, 0x80, 0xff, generator.randrange(256)])
    return data


MARKER_FRAMES = [
    ["inlined_leaf", str(SAMPLES / "sample.c"), line_of("naming/sample.c", "leaf")],
    ["hidden_function", str(SAMPLES / "sample.c"), line_of("naming/sample.c", "call")],
]
NAMELESS = [[None, None, 0]]
