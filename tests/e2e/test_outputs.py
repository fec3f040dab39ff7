"""-o: every file is written, in the format that its name promises, whole or not at all."""

import gzip
import json
import os
import resource
import shutil
import signal
import stat

import pytest

import scene
from harness import STACKPAUSE, build, need_root, run, scratch_folder, stackpause, wait_until
from servers import unprivileged

OLD = "precious\n"


@pytest.fixture(scope="module")
def shop():
    return scene.shop().save(scratch_folder() / "shop.sp")


@pytest.fixture
def target(start):
    return start(build("sampling/crowd.c"), 0, 2)


def written_as(name, recording):
    return stackpause("report", "-f", name, recording, text=False).stdout


def each_after(option, values):
    return [word for value in values for word in (option, value)]


def test_each_output_gets_the_format_of_its_name_and_the_rest_that_of_f(shop, folder):
    formats = {"a.txt": "text", "a.JSON": "json", "a.html": "html", "a.pb.gz": "pprof",
               "a.trace.json": "trace", "plain": "folded", "a.svg": "folded"}
    result = stackpause("report", shop, "-f", "folded", *each_after("-o", [*formats, "-", "a.txt"]),
                        cwd=folder, text=False)
    assert (result.stdout, result.stderr) == (written_as("folded", shop), b"")
    for name, format_name in formats.items():
        assert (folder / name).read_bytes() == written_as(format_name, shop), name


def test_f_overrides_the_name_of_a_single_output(shop, folder):
    stackpause("report", shop, "-f", "json", "-o", folder / "a.txt")
    assert (folder / "a.txt").read_bytes() == written_as("json", shop)


@pytest.mark.parametrize("command", ["sample", "windows", "dump", "diff"])
def test_every_command_writes_each_output(target, shop, folder, command):
    arguments = {"sample": ["-p", target.pid, "-n", 3], "dump": ["dump", "-p", target.pid],
                 "windows": ["report", shop, "--every", "1h"], "diff": ["diff", shop, shop]}
    result = stackpause(*arguments[command], "-o", "a.json", "-o", "a.txt", "-o", "-", cwd=folder)
    assert "(pid " in result.stdout and (folder / "a.txt").read_text() == result.stdout
    assert json.loads((folder / "a.json").read_text())


def test_one_output_that_fails_costs_no_other(shop, folder):
    result = stackpause("report", shop, "-o", "/dev/full", "-o", folder / "a.json", status=1)
    assert result.stderr.count("\n") == 1 and "/dev/full: No space" in result.stderr
    assert (folder / "a.json").read_bytes() == written_as("json", shop)


@pytest.mark.parametrize("name, format_name", [
    ("a.json.gz", "json"), ("a.folded.GZ", "folded"), ("a.gz", "text"), ("a.log", "text"),
    ("a.2024-03-01", "text"), ("a.svg/plain", "text")])
def test_a_name_gets_what_it_promises_or_text(shop, folder, name, format_name):
    path = folder / name
    path.parent.mkdir(exist_ok=True)
    stackpause("report", shop, "-o", path)
    unpack = gzip.decompress if name.lower().endswith(".gz") else bytes
    assert unpack(path.read_bytes()) == written_as(format_name, shop)


def test_windows_go_to_json_lines(shop, folder):
    stackpause("report", shop, "--every", "1s", "-o", folder / "a.jsonl.gz")
    lines = gzip.decompress((folder / "a.jsonl.gz").read_bytes()).splitlines()
    assert [json.loads(line)["pauses"] for line in lines] == [100, 50]


@pytest.mark.parametrize("name, cure", [
    ("a.jpg", ".html"), ("a.tsv", ".json"), ("a.csv.gz", ".json"), ("a.XLSX", ".json"),
    ("a.json.zst", ".gz"), ("a.pb", ".pprof"), ("a.cpuprofile", ".speedscope.json"),
    ("a.pftrace", ".trace.json"), ("a.jsonl", "--every"), ("perf.data", "--save")])
def test_a_name_that_promises_another_format_is_refused(shop, folder, name, cure):
    result = stackpause("report", shop, "-o", "good.txt", "-o", name, cwd=folder, status=2)
    assert name in result.stderr and cure in result.stderr and not os.listdir(folder)


@pytest.mark.parametrize("options, words", [
    ("-f folded -o a.txt -o a.json", "-f folded does nothing"),
    ("--save a.sp --save b.sp", "a.sp is not written"),
    ("--save a.html", "write -o a.html")])
def test_an_option_that_will_not_do_what_was_meant_is_named(target, folder, options, words):
    assert words in stackpause("-p", target.pid, "-n", 1, *options.split(), cwd=folder).stderr


@pytest.mark.parametrize("arguments, use", [
    ("--rules in.txt -o in.txt -- true", "rules file"),
    ("--rules in.txt -o a.json -o link -- true", "rules file"),
    ("--rules link --save twin -- true", "rules file"),
    ("dump -p PID --rules in.txt -o twin", "rules file"),
    ("report in.txt -o link", "recording"), ("diff twin in.txt -o link", "recording"),
    ("report -o in.txt", "recording"), ("-o in.txt -- ./in.txt", "program"),
    ("-o in.txt -- sh in.txt", "argument"), ("-o in.txt -- cat", "standard input"),
    ("-o twin -- wc twin", "argument"), ("-o in.txt -- dd if=in.txt", "argument"),
    ("-o in.txt -o link -- true", "")])
def test_no_input_is_replaced(target, folder, arguments, use):
    path = folder / "in.txt"
    path.write_text("# precious\n")
    path.chmod(0o755)
    (folder / "link").symlink_to(path)
    os.link(path, folder / "twin")
    with open(path if use else os.devnull) as source:
        result = stackpause(*arguments.replace("PID", str(target.pid)).split(), cwd=folder,
                            stdin=source, status=125 if " -- " in arguments else 2)
    assert (use or "same file") in result.stderr
    assert path.read_text() == "# precious\n"
    assert sorted(os.listdir(folder)) == ["in.txt", "link", "twin"]


@pytest.mark.parametrize("old", [OLD, OLD * 100_000], ids=["shorter", "longer"])
@pytest.mark.parametrize("other_name", [os.symlink, os.link])
def test_a_file_keeps_its_links_owner_and_mode(shop, folder, other_name, old):
    need_root("to give a file away")
    path, other = folder / "a.json", folder / "other.json"
    path.write_text(old)
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    other_name(path, other)
    stackpause("report", shop, "-o", other)
    assert path.read_bytes() == written_as("json", shop) and path.samefile(other)
    after = path.stat()
    assert (after.st_uid, after.st_gid, stat.S_IMODE(after.st_mode)) == (1234, 5678, 0o640)
    assert len(os.listdir(folder)) == 2


def test_a_file_keeps_its_extended_attributes(shop, folder):
    path = folder / "a.json"
    path.write_text(OLD)
    os.setxattr(path, "user.mark", b"kept")
    stackpause("report", shop, "-o", path)
    assert path.read_bytes() == written_as("json", shop)
    assert os.getxattr(path, "user.mark") == b"kept"


@pytest.mark.parametrize("folder_mode", [0o555, 0o755])
def test_a_file_that_may_only_be_written_to_is_replaced(shop, folder, folder_mode):
    need_root("to be two users")
    program, path = shutil.copy(STACKPAUSE, folder), folder / "a.json"
    path.write_text(OLD)
    path.chmod(0o666)
    folder.chmod(folder_mode)
    run(program, "report", shop, "-o", path, **unprivileged(folder))
    assert path.read_bytes() == written_as("json", shop) and path.stat().st_uid == 0


@pytest.mark.parametrize("link", ["true", "ln a.html twin"])
def test_a_full_disk_leaves_the_old_file(shop, folder, link):
    need_root("to mount a small disk")
    script = (f'mount -t tmpfs -o size=16k small {folder} && cd {folder} && echo precious > a.html '
              f'&& {link} && "$@" >&2; echo $?; cat a.html; rm -f twin; ls -A')
    result = stackpause("report", shop, "-o", "a.html",
                        under=("unshare", "-m", "sh", "-c", script, "-"))
    assert result.stdout == f"1\n{OLD}a.html\n"
    assert "a.html: No space left" in result.stderr and "150 pauses" in result.stderr


def test_a_limit_on_file_size_leaves_the_old_file(shop, folder):
    (folder / "a.html").write_text(OLD)
    result = stackpause("report", shop, "-o", folder / "a.html", status=1,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
    assert "ulimit -f" in result.stderr
    assert os.listdir(folder) == ["a.html"] and (folder / "a.html").read_text() == OLD


def test_a_reader_of_the_old_file_finds_it_whole(shop, folder):
    (folder / "a.json").write_text(OLD)
    with open(folder / "a.json") as reader:
        stackpause("report", shop, "-o", folder / "a.json")
        assert reader.read() == OLD


def test_a_fifo_is_written_in_place(start, shop, folder):
    os.mkfifo(folder / "a.json")
    reader = start("cat", folder / "a.json", ready=False)
    stackpause("report", shop, "-o", folder / "a.json")
    assert reader.stdout.read() == written_as("json", shop) and (folder / "a.json").is_fifo()


def test_windows_are_written_in_place(start, target, folder):
    (folder / "a.txt").write_text(OLD)
    with open(folder / "a.txt") as follower:
        sampler = start(STACKPAUSE, "-p", target.pid, "--every", "20ms", "-o", folder / "a.txt",
                        ready=False)
        wait_until(lambda: (folder / "a.txt").read_text().count("(pid ") > 1, "two are written")
        sampler.send_signal(signal.SIGINT)
        assert sampler.wait() == 0
        assert follower.read() == (text := (folder / "a.txt").read_text()) and OLD not in text


def test_the_commands_own_output_is_added_to(folder):
    with open(folder / "log", "w") as log:
        stackpause("-o", "/dev/stdout", "--", "echo", "precious", stdout=log)
    assert (folder / "log").read_text().startswith(f"{OLD}echo")


def test_a_program_is_not_replaced(target, folder):
    program = build("recorded.c").read_bytes()
    (folder / "lib.so").write_bytes(program)
    assert "library" in stackpause("-p", target.pid, "-o", folder / "lib.so", status=2).stderr
    assert (folder / "lib.so").read_bytes() == program
