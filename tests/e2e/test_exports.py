"""The exports, as the tools that they are for read them."""

import json
import os
import pty
import re
import select
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest

import scene
from harness import BUILD, need, run, scratch_folder, stackpause
from scene import MARKUP, MS, PID

# Debian has Brendan Gregg's script in libdevel-nytprof-perl.
FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
AWKWARD = 'a;b\n"c\\ \x1b[2J é'


@pytest.fixture(scope="module")
def shop():
    return scene.shop().save(scratch_folder() / "shop.sp")


@pytest.fixture(scope="module")
def convoy():
    recording = scratch_folder() / "convoy.sp"
    stackpause("--save", recording, "--", BUILD / "convoy", 1)
    return recording


def export(recording, extension, *options):
    path = recording.with_suffix(f".{extension}")
    stackpause("report", "-o", path, *options, recording)
    return path


def report(recording, *options):
    return json.loads(stackpause("report", "-f", "json", *options, recording).stdout)


def pprof(path, *options):
    result = run(need("go"), "tool", "pprof", *options, path)
    assert "rror" not in result.stderr and "ailed" not in result.stderr
    return result.stdout


def pprof_top(path, *options):
    """Maps each function to its flat and cumulative values."""
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$",
                      pprof(path, "-top", "-nodefraction=0", "-nodecount=9999", *options), re.M)
    return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}


def pprof_total(path, *options):
    return sum(flat for flat, _ in pprof_top(path, *options).values())


def test_pprof_gives_the_totals_of_a_real_listing(convoy):
    classes = report(convoy)["classes"]
    path = export(convoy, "pprof")
    assert classes["lock"]["samples"] and classes["running"]["samples"]
    assert pprof_total(path, "-sample_index=samples") == sum(
        each["samples"] for each in classes.values())
    for name in ("running", "lock"):
        only = f"-tagfocus=class=^{name}$"
        assert pprof_total(path, only, "-sample_index=samples") == classes[name]["samples"]
        assert pprof_total(path, only, "-unit=ns") / 1e9 == pytest.approx(
            classes[name]["seconds"], abs=1e-5)


def test_pprof_keeps_stacks_lines_inlining_and_cuts(shop):
    assert pprof_top(export(shop, "pprof"), "-unit=ms", "-lines") == {
        "pthread_mutex_lock libc.c:3": (2000, 2000), "fdatasync libc.c:2": (1000, 1000),
        "compact /src/shop.c:40": (1000, 1000), "hash /src/shop.c:60 (inline)": (1000, 1000),
        "parse /src/shop.c:70": (1000, 1000), "[cut]": (0, 1000),
        "start_thread libc.c:1": (0, 5000), "writer /src/shop.c:10": (0, 4000),
        "save /src/shop.c:19": (0, 2000), "save /src/shop.c:20": (0, 2000),
        "flush_log /src/shop.c:30": (0, 1000), "price /src/shop.c:50": (0, 1000)}


def test_pprof_keeps_apart_functions_that_differ_within_brackets(folder):
    names = ["<shop::Cart as shop::Price>::total", "<shop::Gift as shop::Price>::total",
             "shop::pay<u8>", "shop::pay<u64>", "shop::pay(int)", "shop::pay(long)"]
    made = scene.Scene()
    thread = made.thread("main")
    for name in names:
        made.pause({thread: made.sample("running", (name, 1))})
    path = export(made.save(folder / "a.sp"), "pprof")
    assert pprof_top(path, "-sample_index=samples") == dict.fromkeys(names, (1, 1))


def test_pprof_names_the_program_and_its_build_id(shop):
    heading = pprof(export(shop, "pprof"), "-top")
    for fact in ("File: shop", f"Build ID: {scene.BUILD_ID}", "Type: wall", "2024", "Duration: 2s"):
        assert fact in heading


@pytest.mark.parametrize("label, samples", [
    ("object=log_mu", 150), ("kind=disk", 100), ("state=D", 100), ("thread=^writer", 300),
    ("site=flush_log shop.c:30", 100), (f"tid={PID + 1}", 150), (f"pid={PID}", 450)])
def test_pprof_selects_by_label(shop, label, samples):
    assert pprof_total(export(shop, "pprof"), "-sample_index=samples",
                       f"-tagfocus={label}") == samples


def test_folded_counts_share_out_each_threads_samples_by_time(shop):
    assert [int(line.split()[-1]) for line in export(shop, "folded").read_text().splitlines()] \
        == [75, 75, 75, 75, 150]


def test_folded_lines_are_thread_frames_class_and_count(shop):
    assert export(shop, "folded", "--unweighted").read_text().splitlines() == [
        f"{MARKUP};[cut];parse;[running] 50",
        f"{MARKUP};start_thread;price;hash;[running] 100",
        "writer-1;start_thread;writer;save;compact;[running] 50",
        "writer-1;start_thread;writer;save;flush_log;fdatasync;[io] 100",
        "writer-2;start_thread;writer;save;pthread_mutex_lock;[lock] 150"]


def test_flamegraph_draws_the_folded_stacks_of_a_real_run(convoy):
    if not FLAMEGRAPH.exists():
        pytest.skip("libdevel-nytprof-perl is not installed")
    drawn = run(need("perl"), FLAMEGRAPH, export(convoy, "folded", "--unweighted"))
    assert not drawn.stderr
    samples = Counter()
    for title in ElementTree.fromstring(drawn.stdout).findall(".//{*}title"):
        name, count = re.fullmatch(r"(.*) \(([\d,]+) samples, .*", title.text).groups()
        samples[name] += int(count.replace(",", ""))
    classes = report(convoy)["classes"]
    assert samples["all"] == sum(each["samples"] for each in classes.values())
    assert samples["[lock]"] == classes["lock"]["samples"]
    assert samples["crunch"] > 0


def replay(events):
    """Gives (start, end, path) for each slice, from (opens, name, time). They must nest."""
    stack, slices = [], []
    assert [time for _, _, time in events] == sorted(time for _, _, time in events)
    for opens, name, time in events:
        if opens:
            stack.append((name, time))
            continue
        assert name in (None, stack[-1][0])
        slices.append((stack[-1][1], time, ";".join(name for name, _ in stack)))
        stack.pop()
    assert not stack
    return slices


def speedscope_slices(path):
    """By profile, in milliseconds."""
    file = json.loads(path.read_text())
    names = [frame["name"] for frame in file["shared"]["frames"]]
    return {each["name"]: replay([(event["type"] == "O", names[event["frame"]], event["at"] / MS)
                                  for event in each["events"]]) for each in file["profiles"][1:]}


def unnest(slices):
    """The events of Trace Event slices, each of which comes before those inside it."""
    events, ends = [], []
    for each in slices:
        while ends and ends[-1] <= each["ts"]:
            events.append((False, None, ends.pop() / 1000))
        events.append((True, each["name"], each["ts"] / 1000))
        ends.append(each["ts"] + each["dur"])
    return events + [(False, None, end / 1000) for end in reversed(ends)]


def trace_slices(path):
    """By thread, named as speedscope's profiles are."""
    events = json.loads(path.read_text())["traceEvents"]
    return {f"{thread['args']['name']} (pid {thread['pid']}, tid {thread['tid']})":
            replay(unnest(event for event in events
                          if event["ph"] == "X" and event["tid"] == thread["tid"]))
            for thread in events if thread["name"] == "thread_name" and thread["ph"] == "M"}


TIMED = pytest.mark.parametrize("extension, read", [("speedscope.json", speedscope_slices),
                                                    ("trace.json", trace_slices)])
HOLDER = f"writer-1 (pid {PID}, tid {PID})"


@TIMED
def test_a_thread_is_nested_slices_in_order_of_time(shop, extension, read):
    threads = read(export(shop, extension))
    save = "start_thread;writer;save"
    assert len(threads) == 3
    assert threads[HOLDER] == [
        (0, 1000, f"{save};flush_log;fdatasync;[io] fdatasync /data/log"),
        (0, 1000, f"{save};flush_log;fdatasync"), (0, 1000, f"{save};flush_log"),
        (1000, 2000, f"{save};compact;[running]"), (1000, 2000, f"{save};compact"),
        (0, 2000, save), (0, 2000, "start_thread;writer"), (0, 2000, "start_thread")]
    assert (1000, 2000, "[cut];parse") in threads[f"{MARKUP} (pid {PID}, tid {PID + 2})"]


@TIMED
def test_time_that_is_not_selected_is_a_gap(folder, extension, read):
    made = scene.Scene()
    thread = made.thread("writer-1")
    for wait_class in ("running", "io", "running"):
        made.pause({thread: made.sample(wait_class, ("main", 1))})
    slices = read(export(made.save(folder / "gap.sp"), extension, "--only", "running"))[HOLDER]
    assert [each[:2] for each in slices if each[2] == "main"] == [(0, 10), (20, 30)]


def test_a_traces_innermost_slice_has_the_class_and_object(shop):
    events = json.loads(export(shop, "trace.json").read_text())["traceEvents"]
    assert [event["args"] for event in events if event.get("cat") == "lock"] == [
        {"class": "lock", "object": "log_mu"}]


def test_merged_runs_with_the_same_ids_stay_apart_in_a_trace(shop):
    other = shop.with_name("other.sp")
    other.write_text(shop.read_text().replace("box", "other"))
    assert len(trace_slices(export(shop, "trace.json", other))) == 6


def marked_ms(threads):
    return sum(end - start for slices in threads.values() for start, end, path in slices
               if re.search(r";\[[^;]*$", path))


@pytest.mark.parametrize("options, samples, ms", [
    (["--idle"], 750, 10000), (["-t", "writer"], 300, 4000), (["--only", "io,lock"], 250, 3000),
    (["--focus", "compact"], 50, 1000), (["--ignore", "save"], 150, 2000),
    (["--from", "0.5", "--to", "1.5"], 225, 3000), (["--only", "sleep"], 0, 0)])
def test_selections_apply_to_every_export(shop, options, samples, ms):
    folded = export(shop, "folded", "--unweighted", *options).read_text().splitlines()
    assert sum(int(line.split()[-1]) for line in folded) == samples
    assert pprof_total(export(shop, "pprof", *options), "-unit=ms") == ms
    assert marked_ms(trace_slices(export(shop, "trace.json", *options))) == ms
    speedscope = export(shop, "speedscope.json", *options)
    assert marked_ms(speedscope_slices(speedscope)) == ms
    assert sum(json.loads(speedscope.read_text())["profiles"][0]["weights"]) == ms * MS


def test_awkward_names_stay_names(folder):
    recording = scene.hostile(AWKWARD).save(folder / "awkward.sp")
    escaped = r'a;b\n"c\ \x1b[2J é'
    folded = escaped.replace(";", ":")
    assert export(recording, "folded").read_text().splitlines() == [
        f"{folded};{folded};[running] 10", f"{folded};main;{folded};[lock] 10"]
    assert pprof_top(export(recording, "pprof"), "-unit=ms")[escaped] == (200, 200)
    for extension, read in (("speedscope.json", speedscope_slices), ("trace.json", trace_slices)):
        path = export(recording, extension)
        assert (0, 100, AWKWARD) in read(path)[f"{AWKWARD} (pid {PID}, tid {PID + 1})"]
        assert path.read_bytes().isascii() and b"\x1b" not in path.read_bytes()


@pytest.mark.parametrize("name, start", [
    ("a.HTML", b"<!DOCTYPE"), ("a.pb.gz", b"\x1f\x8b"), ("a.collapsed", MARKUP.encode()),
    ("a.speedscope.json", b'{"$schema"'), ("a.trace.json", b'{"displayTimeUnit"'),
    ("a.json", b'{\n  "version"')])
def test_the_extension_picks_the_format(shop, folder, name, start):
    stackpause("report", "-o", folder / name, shop)
    assert (folder / name).read_bytes().startswith(start)


def test_binary_output_goes_down_a_pipe_but_never_to_a_terminal(shop, folder, start):
    assert stackpause("report", "-f", "pprof", shop, text=False).stdout == export(
        shop, "pprof").read_bytes()
    target = start("sleep", "600", ready=False)
    reader, terminal = pty.openpty()
    with open(reader), open(terminal):
        for command in (["report", shop], ["-p", target.pid], ["dump", "-p", target.pid]):
            refused = stackpause(*command, "-f", "pprof", stdout=terminal, status=2)
            assert "add -o profile.pprof" in refused.stderr
        stackpause("report", "-f", "pprof", "-o", os.ttyname(terminal), shop, status=2)
        assert not select.select([reader], [], [], 0)[0]
        stackpause("-f", "pprof", "--", "touch", folder / "ran", stderr=terminal, status=125)
        assert b"binary" in os.read(reader, 1000) and not (folder / "ran").exists()


def test_a_dump_exports_its_one_pause(start, folder):
    target = start("sleep", "600", ready=False)
    target.await_sleepers(1)
    stackpause("dump", "-p", target.pid, "-o", folder / "dump.trace.json")
    [slices] = trace_slices(folder / "dump.trace.json").values()
    assert "[sleep]" in slices[0][2]
