"""The format of recordings: version 1 stays readable, and anything else gets a clear answer."""

import collections
import gzip
import json
import re
import zlib

import pytest
from harness import REPOSITORY, stackpause

VERSION_1 = REPOSITORY / "tests/recordings/version-1.sp"
TEXT = gzip.decompress(VERSION_1.read_bytes())
LINES = TEXT.splitlines(keepends=True)
RECORDS = [json.loads(line) for line in LINES]
FIRST_PAUSE = next(at for at, record in enumerate(RECORDS) if record.get("type") == "pause")


def read(data, *options, status=0):
    return stackpause("report", "-f", "json", *options, input=data, text=False, status=status)


def encode(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def of_type(name):
    return [record for record in RECORDS if record.get("type") == name]


def test_version_1_reads_as_the_manual_defines_it():
    samples, stacks, frames = ([None, *of_type(name)] for name in ("sample", "stack", "frame"))
    current = {}
    seconds = collections.Counter()
    for pause in of_type("pause"):
        current.update(change[:2] for change in pause.get("changes", []))
        for sample in filter(None, (samples[number] for number in current.values())):
            frame = frames[stacks[sample["site"]]["frame"]] if "site" in sample else {}
            seconds[sample["class"], frame.get("function")] += pause["weight_ns"] / 1e9
    result = read(VERSION_1.read_bytes(), "--unweighted")
    report = json.loads(result.stdout)
    reported = collections.Counter()
    for site in report["sites"]:
        reported[site["class"], site["function"]] += site["seconds"]
    assert reported == pytest.approx(seconds, abs=1e-5)
    top = report["sites"][0]
    assert (top["class"], top["function"], top["line"]) == ("lock", "log_append", 48)
    assert (top["object"], top["holders"][0]["line"]) == ("log_mu", 49)
    assert report["real_seconds"] == pytest.approx(RECORDS[-1]["real_ns"] / 1e9, abs=1e-6)
    assert not result.stderr


def test_the_manual_names_every_field():
    manual = (REPOSITORY / "docs/recordings.md").read_text()
    table = (REPOSITORY / "profile/recording/fields.c").read_text()
    names = {*re.findall(r"\{OF\(\w+, (\w+)\)", table), *(key for each in RECORDS for key in each)}
    assert len(names) > 30 and not [name for name in names if f"`{name}`" not in manual]


def with_additions(record):
    grown = {**record, "later": {"field": [1]}}
    if "changes" in record:
        grown["changes"] = [[*change, "later"] if len(change) == 5 else change
                            for change in record["changes"]]
    return grown


@pytest.mark.parametrize("variant", [
    TEXT, TEXT.rstrip(), TEXT.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + TEXT,
    b"\n" + TEXT.replace(b"\n", b"\n \n"),
    gzip.compress(TEXT[:1000]) + gzip.compress(TEXT[1000:]),
    encode(dict(reversed(record.items())) for record in RECORDS),
    encode(map(with_additions, RECORDS)),
    encode([*RECORDS[:FIRST_PAUSE + 1], {"type": "later"}, *RECORDS[FIRST_PAUSE + 1:]]),
], ids=["gunzipped", "no last line end", "crlf", "bom", "blank lines", "two members", "reordered",
        "unknown fields", "unknown record"])
def test_harmless_changes_give_the_same_result(variant):
    result = read(variant)
    assert (result.stdout, result.stderr) == (read(VERSION_1.read_bytes()).stdout, b"")


def changed(kind, /, **fields):
    at = RECORDS.index(of_type(kind)[-1])
    return encode([*RECORDS[:at], {**RECORDS[at], **fields}, *RECORDS[at + 1:]])


def deep_stack():
    first = len(of_type("stack")) + 1
    return encode([*RECORDS[:-1], *({"type": "stack", "id": number, "parent": number - 1,
                                     "frame": 1} for number in range(first, first + 70000))])


REFUSALS = {
    "is empty": lambda: b"",
    "is not a recording: make one": lambda: b"\x7fELF\x02\x01\x01\0\0\0\n",
    "other JSON": lambda: read(TEXT).stdout,
    "UTF-16": lambda: TEXT.decode().encode("utf-16"),
    "first line, with the format's version, is missing": lambda: b"".join(LINES[1:]),
    "format version 2, and this stackpause reads up to version 1":
        lambda: TEXT.replace(b'"version":1', b'"version":2', 1),
    "line 4: damaged JSON": lambda: b"".join([*LINES[:3], LINES[3][:20] + b"\n", *LINES[4:]]),
    "a line is lost or repeated": lambda: b"".join([*LINES[:4], *LINES[3:]]),
    "gzip data is damaged (incorrect data check)":
        lambda: VERSION_1.read_bytes()[:-8] + b"\0" * 8,
    "no earlier line defines sample 99999": lambda: changed("pause", changes=[[1, 99999]]),
    "no earlier line defines parent": lambda: changed("stack", parent=len(of_type("stack"))),
    '"site" is not part of "stack"': lambda: changed("sample", stack=1, site=2),
    '"class" must be a name': lambda: changed("sample", **{"class": "asleep"}),
    '"name" is missing': lambda: changed("thread", name=None),
    '"weight_ns" must be a whole number': lambda: changed("pause", weight_ns=-1),
    "no later than the one before": lambda: changed("pause", time_ns=1, weight_ns=1),
    "so lines are lost": lambda: changed("pause", type="paws"),
    "lines end in CR": lambda: TEXT.replace(b"\n", b"\r"),
    "follows the recording's end": lambda: TEXT + LINES[FIRST_PAUSE],
    "limit of 8 MiB": lambda: LINES[0] + b"x" * (9 << 20),
    "limit of 2048 levels": lambda: LINES[0] + b"[" * 100000 + b"\n",
    "limit of 500 times": lambda: gzip.compress(LINES[0] + (b" " * 1023 * 1024 + b"\n") * 64),
    "limit of 65536 frames": deep_stack,
    "limit of 146 years": lambda: changed("pause", time_ns=10**17, weight_ns=9 * 10**16),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_refusal_names_its_cause_and_spares_the_output(folder, cause):
    (folder / "bad.sp").write_bytes(REFUSALS[cause]())
    (folder / "out").write_text("precious")
    result = stackpause("report", folder / "bad.sp", "-o", folder / "out", status=1)
    assert cause in result.stderr and "bad.sp" in result.stderr and result.stderr.count("\n") == 1
    assert (folder / "out").read_text() == "precious"


@pytest.mark.parametrize("rest", [
    ',"missed":3,"changes":[[1,0],[2,1,false,"outside",0],[3,1,true,"thread",2]],"stops_us":[0,7]}',
    '}', ',"changes":[]}', ',"changes":[[1,1,false]]}', ',"stops_us":[4294967295]}',
    ',"stops_us":[4294967296]}', ',"missed":-1}', ',"missed":01}', ',"missed":1.0}', '}}', ',}',
    ',"missed":99999999999999999999}', ',"changes":[[0,1]]}', ',"changes":[[1,99999]]}',
    ',"changes":[[1,1,true,"threads",1]]}', ',"changes":[[1,1,true,"thread",99999]]}',
    ',"changes":[[1,1],]}', ',"changes":[[1,1]]', ',"time_ns":5,"weight_ns":1}'])
def test_the_short_cut_for_pauses_agrees_with_the_parser(rest):
    # A space keeps a line from the short cut.
    start = '{"type":"pause","time_ns":90000000000,"weight_ns":10000000'
    results = [read(b"".join(LINES[:-1]) + f"{line}\n".encode(), status=None)
               for line in (start + rest, " " + start + rest)]
    short, full = ((each.returncode, each.stdout, re.sub(rb"column \d+", b"", each.stderr))
                   for each in results)
    assert short == full


def test_a_killed_samplers_file_can_be_joined_to_another():
    packer = zlib.compressobj(wbits=31)
    killed = packer.compress(b"".join(LINES[:-1])) + packer.flush(zlib.Z_SYNC_FLUSH)
    result = read(killed + killed + VERSION_1.read_bytes())
    runs = json.loads(result.stdout)["runs"]
    assert [run["pauses"] for run in runs] == [len(of_type("pause"))] * 3
    assert b"cut short" in result.stderr


def test_the_cure_for_a_damaged_line_works():
    message = read(changed("pause", changes=7), status=1).stderr.decode()
    sound = int(re.search(r"head -n (\d+)", message)[1])
    assert json.loads(read(b"".join(LINES[:sound])).stdout)["pauses"] == len(of_type("pause")) - 1


@pytest.mark.parametrize("data", [VERSION_1.read_bytes(), TEXT[:-2]], ids=["gzip", "text"])
def test_a_cut_file_gives_the_pauses_before_the_cut(data):
    counts = []
    for size in range(len(data) - 1, 0, -(len(data) // 25)):
        result = read(data[:size], status=None)
        assert result.returncode in (0, 1) and b"cut short" in result.stderr
        counts.append(json.loads(result.stdout)["pauses"] if result.stdout else 0)
    assert counts == sorted(counts, reverse=True) and counts[0] == len(of_type("pause"))


def test_text_in_a_recording_cannot_steer_the_terminal():
    hostile = TEXT.replace(b'"convoy"', rb'"\u001b[2J"').replace(b'"vm"', rb'"\u001b[2J"')
    for data in hostile, hostile + TEXT, LINES[0] + b"\x1b[2J\n":
        result = stackpause("report", input=data, text=False, status=None)
        assert b"x1b" in result.stdout + result.stderr
        assert b"\x1b" not in result.stdout + result.stderr


@pytest.mark.parametrize("arguments, status, cause", [
    (["report", "missing.sp"], 1, "No such file"),
    (["report", "."], 1, "is a folder"),
    (["report", "run.sp", "./run.sp"], 2, "given twice"),
    (["report", "run.gz", "-o", "./run.gz"], 2, "would overwrite"),
    (["report", "-o", "run.sp", "run.gz"], 2, "only --save writes"),
    (["report", "run.sp", "-n", "5"], 2, "does not apply"),
    (["diff", "run.sp"], 2, "two recordings"),
    (["diff", "run.sp", "run.sp", "-f", "folded"], 2, "text or json"),
    (["run.sp"], 2, "stackpause report run.sp")])
def test_wrong_arguments(folder, arguments, status, cause):
    for name in "run.sp", "run.gz":
        (folder / name).write_bytes(VERSION_1.read_bytes())
    assert cause in stackpause(*arguments, cwd=folder, status=status).stderr
    assert (folder / "run.sp").read_bytes() == VERSION_1.read_bytes()


def test_windows_refuse_joined_recordings():
    result = read(TEXT + TEXT, "--every", "1h", status=2)
    assert b"takes one run" in result.stderr and not result.stdout
