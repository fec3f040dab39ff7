"""Long checks that sampling does no harm. scripts/soak runs this."""

import signal
import sys
import time
from pathlib import Path
from typing import Any, Sequence

import servers
from harness import STACKPAUSE, WITHOUT_PERF, Process
from kills import kill_samplers
from measuring import print_header, print_row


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


def run(seconds: int) -> None:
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
    print(f"\n1,000 kills of the sampler, {kill_samplers(1000)} of them in mid-pause, "
          "left no thread stopped or traced, and lost no signal.")
    sys.exit(not passed)
