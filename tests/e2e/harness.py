"""Builds targets, starts them, and runs stackpause on them. Benchmarks use it too."""

import atexit
import functools
import glob
import json
import math
import os
import select
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
TARGETS = REPOSITORY / "tests/targets"
BUILD = REPOSITORY / os.environ.get("STACKPAUSE_BUILD", "build")
STACKPAUSE = BUILD / "stackpause"
WITHOUT_PERF = (BUILD / "tools/deny", "perf")
WITHOUT_COPYING = (BUILD / "tools/deny", "vm_read", BUILD / "tools/deny", "vm_write")
IS_ARM = os.uname().machine == "aarch64"
COMPILERS = {".c": "gcc", ".cpp": "g++"}

# How often a test tries what goes wrong only by chance. scripts/soak raises it.
REPEATS = int(os.environ.get("REPEATS", 3))

# Only a broken test waits this long.
PATIENCE = int(os.environ.get("PATIENCE", 120))


def need(*programs):
    """Gives the last one's path."""
    for program in programs:
        path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin:/sbin:{BUILD}/npm/bin")
        if not path:
            pytest.skip(f"{program} is not installed")
    return path


def need_file(pattern):
    """Gives the last that matches."""
    return max(glob.glob(pattern), default=None) or pytest.skip(f"{pattern} is not installed")


def need_root(reason):
    if os.geteuid() != 0:
        pytest.skip(f"needs root, {reason}")


def two_cores():
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        pytest.skip("needs two cores")
    return cores[0], cores[-1]


def words(command):
    return [word if isinstance(word, bytes) else str(word) for word in command]


def run(*command, status=0, **options):
    """`status` is the one expected, or None for any."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True,
               "timeout": PATIENCE, **options}
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(words(command), **options)
    assert status in (None, result.returncode), (result.returncode, result.stderr)
    return result


def scratch_folder():
    """On a disk, since /tmp may be in memory; open to other users; removed at exit."""
    folder = Path(tempfile.mkdtemp(prefix="sp-", dir="/var/tmp"))
    folder.chmod(0o755)
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.lru_cache(maxsize=None)
def build(source, *flags, compiler=None):
    """Compiles a file of tests/targets, once for each set of flags."""
    source = TARGETS / source
    program = scratch_folder() / source.stem
    if IS_ARM and compiler == "musl-gcc":  # gcc's library of atomics needs glibc
        flags += ("-mno-outline-atomics",)
    run(need(compiler or COMPILERS[source.suffix]), "-O2", "-g", "-pthread", "-D_GNU_SOURCE",
        f"-I{REPOSITORY}", source, *flags, "-o", program)
    return program


@functools.lru_cache(maxsize=None)
def build_go(source, *flags, cgo=False):
    """The cache is kept between runs: filling it takes the compiler many seconds."""
    program = scratch_folder() / Path(source).stem
    run(need("go"), "build", *flags, "-o", program, TARGETS / source,
        env={"GOCACHE": str(BUILD / "go-cache"), **os.environ, "CGO_ENABLED": str(int(cgo))})
    return program


def line_of(source, mark):
    """The number of the line that has the comment "line: MARK"."""
    lines = (TARGETS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line: {mark} " in line + " ")


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.005)
    return result


def state_in(stat):
    return stat.rpartition(") ")[2][0]


def state_of(pid):
    return state_in(Path(f"/proc/{pid}/stat").read_text(errors="replace"))


def thread_files(pid, name):
    """Maps each thread's id to its file of that name in /proc."""
    texts = {}
    for task in Path(f"/proc/{pid}/task").glob("*"):
        try:
            texts[int(task.name)] = (task / name).read_text(errors="replace")
        except (FileNotFoundError, ProcessLookupError):
            pass
    return texts


def children_of(pid):
    return [int(child) for text in thread_files(pid, "children").values() for child in text.split()]


class Process(subprocess.Popen):
    """Leads a process group of its own, which ends with it. Speaks target.h's protocol."""

    def __init__(self, *command, ready=True, **options):
        super().__init__(words(command), **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE,
                                            "bufsize": 0, "start_new_session": True, **options})
        try:
            if ready:
                assert self.read_line() == "ready"
                self.await_turn()
        except BaseException:
            self.end()
            raise

    def await_turn(self):
        """We may have preempted its main thread as it printed. Until that blocks, or has run on."""
        def cpu_ns():
            return int(Path(f"/proc/{self.pid}/schedstat").read_text().split()[0])
        began_ns = cpu_ns()
        wait_until(lambda: state_of(self.pid) != "R" or cpu_ns() > began_ns + 10**7,
                   "it is past printing")

    def read_line(self):
        assert select.select([self.stdout], [], [], PATIENCE)[0], "it printed nothing"
        return self.stdout.readline().decode().rstrip("\n")

    def ask(self, question=""):
        self.stdin.write(f"{question}\n".encode())
        return json.loads(self.read_line())

    def threads(self, name):
        return thread_files(self.pid, name)

    def states(self):
        return [state_in(text) for text in self.threads("stat").values()]

    def tracers(self):
        return {int(text.split("TracerPid:")[1].split()[0])
                for text in self.threads("status").values()} - {0}

    def await_sampling(self):
        """For a stackpause: until it has taken its signals. Gives the pid behind the front."""
        return wait_until(lambda: [pid for pid in (self.pid, *children_of(self.pid))
                                   if "sp-signals\n" in thread_files(pid, "comm").values()],
                          "sampling has begun")[0]

    def launched(self):
        return children_of(self.await_sampling())

    def await_sleepers(self, count):
        wait_until(lambda: self.states().count("S") >= count, f"{count} threads sleep")

    def end(self):
        try:
            os.killpg(self.pid, signal.SIGKILL)
        except ProcessLookupError:
            pass
        for stream in filter(None, (self.stdin, self.stdout, self.stderr)):
            stream.close()
        self.wait()

    def __exit__(self, *failure):
        self.end()


def stackpause(*arguments, under=(), **options):
    """`under` is the start of the command line, such as WITHOUT_PERF."""
    if options.get("env") is not None:
        sanitizers = {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
        options["env"] = {**sanitizers, **options["env"]}
    return run(*under, STACKPAUSE, *arguments, **options)


def covering(path, cover):
    """For `under`: the command alone sees `cover` at that path, in which $$ is its pid."""
    return ("unshare", "-m", "sh", "-c", f'mount --bind {cover} {path} && exec "$@"', "-")


def profile(*arguments, **options):
    """Its JSON. A launched command must not write to standard output."""
    return json.loads(stackpause("-f", "json", "-o", "-", *arguments, **options).stdout)


def notes(result, topic):
    return [note["text"] for note in result["notes"] if note["topic"] == topic]


def topics(result):
    return {note["topic"] for note in result["notes"]}


def folded_samples(folded, function=None):
    rows = [line.rsplit(" ", 1) for line in folded.splitlines()]
    return sum(int(count) for stack, count in rows if not function or f";{function};" in stack)


def folded_share(folded, function):
    return folded_samples(folded, function) / folded_samples(folded)


def gained(before, after):
    return {name: after[name] - before[name] for name in after}


def margin(share, pauses):
    """Four standard errors: chance alone exceeds it once in 16,000 times."""
    return 4 * math.sqrt(share * (1 - share) / pauses)
