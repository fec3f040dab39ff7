"""Long checks that sampling does no harm. scripts/soak runs this."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Sequence

import servers
from harness import STACKPAUSE, WITHOUT_PERF, Process, need, run as run_command
from kills import kill_in_remainders, kill_samplers
from measuring import print_header, print_row


# Those that check their results, and touch only their own files and processes.
STRESSORS = """aiol clone copy-file epoll eventfd fifo flock fork futex getrandom hdd lockf mmap mq
    nanosleep pipe poll pthread pty readahead seccomp sem sendfile sigfd sigpipe sigq sigsuspend
    sock sockpair splice tee timerfd udp urandom vfork vm-splice wait zero""".split()
CHANCE_TESTS = ["tests/e2e/test_cut_calls.py", "tests/e2e/test_wary_targets.py"]


def footprint(pid: int) -> tuple[float, int]:
    status = Path(f"/proc/{pid}/status").read_text()
    return (int(status.split("VmRSS:")[1].split()[0]) / 1024,
            len(list(Path(f"/proc/{pid}/fd").iterdir())))


def soak(title: str, server: Any, client: Sequence[object], seconds: int,
         under: Sequence[object]) -> bool:
    with (Process(*under, STACKPAUSE, "-p", server.pid, "-c", "-d", "24h", "-i", "2ms",
                  ready=False) as sampler,
          (server.folder / "client.log").open("w+") as log,
          Process(*client, ready=False, stdout=log, stderr=log) as load):
        footprints = []
        for _ in range(4):
            time.sleep(seconds / 4)
            footprints.append(footprint(sampler.await_sampling()))
        survived = load.poll() is None and server.poll() is None
        load.send_signal(signal.SIGINT)
        load.wait()
        sampler.send_signal(signal.SIGINT)
        listing = sampler.communicate()[0].decode()
        log.seek(0)
        errors = [line for line in log if "error" in line.lower() or "Non-2xx" in line]
    (half_mb, half_files), (last_mb, last_files) = footprints[1], footprints[-1]
    passed = (survived and not errors and "A stop may have" not in listing
              and last_mb < 1.1 * half_mb and last_files <= half_files + 4)
    print_row([title, len(errors), ", ".join(f"{mb:.1f}" for mb, _ in footprints),
               ", ".join(str(files) for _, files in footprints), "passed" if passed else "FAILED"])
    return passed


def stress(name: str) -> bool:
    """A stressor that fails by itself on this machine proves nothing, and is named."""
    with servers.temporary_folder() as folder:
        command = [need("stress-ng"), f"--{name}", 2, "--verify", "-t", 2, "--temp-path", folder]
        sampled = run_command(*WITHOUT_PERF, STACKPAUSE, "-i", "1ms", "-o", os.devnull, "--",
                              *command, status=None)
        is_clean = not sampled.returncode and "stackpause:" not in sampled.stderr
        if not is_clean and run_command(*command, status=None).returncode:
            print(f"stress-ng --{name} fails by itself here.")
            return True
    if not is_clean:
        print(f"stress-ng --{name} FAILED:\n{sampled.stderr}")
    return is_clean


def soak_stressors(_seconds: int) -> bool:
    passed = sum(map(stress, STRESSORS))
    print(f"{passed} of {len(STRESSORS)} stressors passed.")
    return passed == len(STRESSORS)


def soak_inputs(_seconds: int) -> bool:
    return subprocess.run([sys.executable, "-m", "pytest", *CHANCE_TESTS],
                          env={"REPEATS": "100", **os.environ}).returncode == 0


def soak_kills(_seconds: int) -> bool:
    print(f"1,000 kills, {kill_samplers(1000)} of them in mid-pause, left no thread stopped or "
          "traced, and lost no signal.")
    print(f"1,000 kills, {kill_in_remainders(1000)} of them during a remainder, left every byte "
          "right.")
    return True


def soak_servers(seconds: int) -> bool:
    # A background job starts with it ignored, and so would the clients that it is to end.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print_header("Server", "Client errors", "MB at each quarter", "Descriptors", "Result")
    passed = True
    for label, under in {"": (), ", perf denied": WITHOUT_PERF}.items():
        with servers.nginx() as server:
            passed &= soak(f"nginx{label}", server, ["wrk", "-t1", "-c16", "-d24h", server.url],
                           seconds, under)
        with servers.redis() as server:
            passed &= soak(f"redis{label}", server,
                           [*server.benchmark, "-l", "-q", "-d", 20000, "-t", "set,get"],
                           seconds, under)
    return passed


PARTS = {"servers": soak_servers, "stressors": soak_stressors, "inputs": soak_inputs,
         "kills": soak_kills}


def run(seconds: int, names: Sequence[str]) -> None:
    if not set(names) <= set(PARTS):
        sys.exit(f"Usage: scripts/soak [SECONDS_PER_SERVER [PART...]], of: {' '.join(PARTS)}")
    results = [PARTS[name](seconds) for name in names or PARTS]
    sys.exit(not all(results))
