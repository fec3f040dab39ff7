"""Saving recordings, reading them back, and merging them."""

import gzip
import json
import os
import resource
import shutil
import signal
import socket
import zlib

import pytest
from harness import (BUILD, STACKPAUSE, build, line_of, need, profile, run, stackpause,
                     wait_until)

RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID")


def report(*arguments, **options):
    return json.loads(stackpause("report", "-f", "json", *arguments, **options).stdout)


def records_so_far(path):
    text = zlib.decompressobj(wbits=31).decompress(path.read_bytes()) if path.exists() else b""
    return [json.loads(line) for line in text.split(b"\n")[:-1]]


def pauses_so_far(path):
    return sum(record.get("type") == "pause" for record in records_so_far(path))


def test_report_equals_the_live_result_after_the_binary_is_deleted(folder):
    program = shutil.copy(BUILD / "convoy", folder)
    live = profile("--save", folder / "run.sp", "--", program, 1)
    os.unlink(program)
    assert "log_append" in {site["function"] for site in live["sites"]}
    assert any(site["holders"] for site in live["sites"])
    assert report(folder / "run.sp") == live
    module = next(record for record in records_so_far(folder / "run.sp")
                  if record.get("type") == "module" and record["name"] == "convoy")
    assert module["build_id"] in run(need("readelf"), "-n", BUILD / "convoy").stdout


def test_ties_fall_the_same_way_live_and_recorded(folder):
    # Each stage waits for the next, which is at many places for one pause each.
    live = profile("--save", folder / "run.sp", "--", "sh", "-c",
                   "seq 200000 | sort -R | gzip > /dev/null; exec sleep 0.1")
    assert report(folder / "run.sp") == report(folder / "run.sp") == live


@pytest.mark.parametrize("options", [
    [], ["--by", "stack", "--top", "2"], ["-f", "folded", "--idle"],
    *(["--by", view] for view in ("line", "function", "tree", "time")),
    ["--charge", "wait_twice", "--from", "50ms"], ["-f", "speedscope"],
    ["-t", "worker", "--only", "sleep", "-f", "json"],
    ["--every", "100ms", "--unweighted", "-f", "json"]])
def test_options_give_on_a_recording_what_they_gave_live(start, folder, options):
    target = start(build("recorded.c"))
    live = stackpause("-p", target.pid, "-d", "300ms", "--save", folder / "run.sp", *options).stdout
    assert "wait_twice" in live
    assert stackpause("report", folder / "run.sp", *options).stdout == live


def test_a_long_recording_says_when_its_counters_are_too_coarse(folder):
    with open(folder / "long.sp", "wb") as file:
        run(BUILD / "tools/long_recording", 1100, stdout=file)
    for options, expected in ((["--step", "50ms"], True), (["--step", "200ms"], False),
                              (["--step", "50ms", "--to", "1s"], False)):
        listing = stackpause("report", folder / "long.sp", "--by", "time", *options).stdout
        assert ("first 1,000 pauses" in listing) == expected


def test_a_recording_can_be_piped(start):
    target = start(build("recorded.c"))
    saved = stackpause("-p", target.pid, "-n", 20, "--save", "-", text=False)
    assert b"20 pauses" in saved.stderr
    for data in saved.stdout, gzip.decompress(saved.stdout):
        assert stackpause("report", "-", input=data, text=False).stdout == saved.stderr
        assert stackpause("report", input=data, text=False).stdout == saved.stderr


def test_placeholders(folder):
    live = profile("--save", folder / "%h-%p-%r-%%.sp", "--", "true",
                   env={**os.environ, "SLURM_PROCID": "7"})
    assert os.listdir(folder) == [f"{socket.gethostname()}-{live['pid']}-7-%.sp"]


def test_a_killed_sampler_leaves_a_file_that_reads(start, folder):
    target = start(build("recorded.c"))
    sampler = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "--save", folder / "run.sp",
                    ready=False)
    # So few pauses fill no buffer: only a flush can have written them.
    wait_until(lambda: pauses_so_far(folder / "run.sp"), "a pause is flushed")
    sampler.end()
    result = stackpause("report", "-f", "json", folder / "run.sp")
    assert "warning" in result.stderr and "cut short" in result.stderr
    read = json.loads(result.stdout)
    assert 0 < read["pauses"] == pauses_so_far(folder / "run.sp") < 1000
    assert "cut-short" in [note["topic"] for note in read["notes"]]


def limit_files_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_full_disk_costs_only_the_rest_of_the_recording(start, folder):
    target = start(build("recorded.c"))
    result = stackpause("-p", target.pid, "-n", 300, "-i", "1ms", "--save", folder / "run.sp",
                        preexec_fn=limit_files_to(2500), status=1)
    assert "300 pauses" in result.stdout
    assert result.stderr.count("cannot write") == 1 and "File too large" in result.stderr
    assert 0 < report(folder / "run.sp")["pauses"] < 300


@pytest.mark.parametrize("option", ["--save", "-o"])
@pytest.mark.parametrize("failure, status", [
    (["--", "/no/such/program"], 127), (["-p", 2**22 + 1], None), (["-n", 0, "--", "true"], 125)])
def test_a_failed_start_destroys_nothing_and_leaves_nothing(folder, option, failure, status):
    (folder / "old").write_text("precious")
    for name in "old", "new":
        assert stackpause(option, folder / name, *failure, status=status).returncode
    assert os.listdir(folder) == ["old"]
    assert (folder / "old").read_text() == "precious"


@pytest.mark.parametrize("options, status, cause", [
    (["-o", "no/out.json"], 125, "create its folder"),
    (["-o", "."], 125, "Is a directory"),
    (["--save", "no/run.sp"], 125, "create its folder"),
    (["--save", "no/%p.sp"], 125, "create its folder"),
    (["--save", "%r.sp"], 125, "mpirun or srun"),
    (["--save", "100%"], 125, "%%"),
    (["--save", "-"], 125, "taken by the command"),
    (["--save", "same", "-o", "./same"], 125, "same file"),
    (["-o", "run.sp"], 125, "only --save writes"),
    (["--every", "1s", "-f", "folded"], 125, "text or json")])
def test_a_bad_destination_is_refused_before_the_command_starts(folder, options, status, cause):
    environment = {name: value for name, value in os.environ.items() if name not in RANK_VARIABLES}
    result = stackpause(*options, "--", "touch", "started", cwd=folder, env=environment,
                        status=status)
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert not os.listdir(folder)


def test_two_samplers_do_not_share_a_file(start, folder):
    target = start(build("recorded.c"))
    path = folder / "run.sp"
    first = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "--save", path, ready=False)
    wait_until(lambda: pauses_so_far(path), "the first is recording")
    assert "another stackpause" in stackpause("-p", target.pid, "--save", path, status=1).stderr
    first.send_signal(signal.SIGINT)
    assert first.stdout.read().decode() == stackpause("report", path).stdout


def test_a_failed_write_falls_back_to_the_listing(start, folder):
    target = start(build("recorded.c"))
    sample = ("-p", target.pid, "-n", 20)
    result = stackpause(*sample, "-f", "json", "-o", "/dev/full", status=1)
    assert "No space left" in result.stderr and "20 pauses" in result.stdout
    result = stackpause(*sample, "-o", folder / "out.json", preexec_fn=limit_files_to(100),
                        status=1)
    assert "20 pauses" in result.stdout and not os.listdir(folder)
    with open("/dev/full", "w") as full:
        assert "20 pauses" in stackpause(*sample, stdout=full, status=1).stderr
    result = stackpause("-o", "/dev/full", "--", "sh", "-c", "sleep 0.3; exit 3", status=3)
    assert "pauses in" in result.stderr and not result.stdout


def test_output_replaces_a_longer_file(start, folder):
    target = start(build("recorded.c"))
    for name in "run.sp", "out.json":
        (folder / name).write_bytes(b"x" * 1000000)
    stackpause("-p", target.pid, "-n", 5, "--save", folder / "run.sp", "-o", folder / "out.json")
    assert report(folder / "run.sp") == json.loads((folder / "out.json").read_text())


def test_runs_at_different_intervals_weigh_their_wall_time(start, folder):
    target = start(build("recorded.c"))
    runs = []
    for task, interval in ("run", "2ms"), ("sleep", "40ms"):
        target.ask(task)
        runs.append(profile("-p", target.pid, "-d", "800ms", "-i", interval, "-t", "worker",
                            "--save", folder / task))
    merged = report(folder / "run", folder / "sleep", "-t", "worker")
    assert [thread["run"] for thread in merged["threads"]] == [0, 1]
    assert [each["pauses"] for each in merged["runs"]] == [each["pauses"] for each in runs]
    for name in "running", "sleep":
        assert merged["classes"][name]["seconds"] == pytest.approx(
            sum(each["classes"][name]["seconds"] for each in runs), abs=1e-5)
    assert merged["classes"]["running"]["seconds"] == pytest.approx(0.8, abs=0.4)
    assert merged["classes"]["running"]["percent"] == pytest.approx(
        100 * merged["classes"]["running"]["seconds"] / sum(each["wall_seconds"] for each in runs),
        abs=0.01)
    joined = (folder / "run").read_bytes() + (folder / "sleep").read_bytes()
    assert report("-t", "worker", input=joined, text=False) == merged


def test_the_rank_that_differs_is_pointed_out(folder):
    program = build("straggler.c", compiler="mpicc")
    # mpirun listens on every address, so it gets a network with nothing but loopback.
    private = (need("unshare"), "--net", *(["--map-root-user"] if os.geteuid() else []))
    if run(*private, "true", status=None).returncode:
        pytest.skip("needs a network namespace")
    run(*private, "sh", "-c", f'{need("ip")} link set lo up && exec "$@"', "-",
        need("mpirun"), "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
        "--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo",
        "-n", 4, STACKPAUSE, "-i", "20ms", "--save", folder / "run-%r.sp", "--", program,
        env={**os.environ, "TMPDIR": str(folder)})
    files = sorted(folder.glob("*.sp"))
    assert [file.name for file in files] == [f"run-{rank}.sp" for rank in range(4)]
    selection = ("--only", "sleep", "-t", "straggler")
    merged = report(*files, *selection)
    differing = {each["rank"]: each["differs"] for each in merged["runs"]}
    assert differing[2]["function"] == "load_input" and differing[2]["usual_percent"] == 0
    assert differing[2]["line"] == line_of("straggler.c", "load")
    assert not any(differing[rank] and differing[rank]["function"] == "load_input"
                   for rank in (0, 1, 3))
    listing = stackpause("report", *files).stdout
    assert "load_input" in listing.partition("from the rest\n    rank 2 on ")[2].split("\n")[0]
