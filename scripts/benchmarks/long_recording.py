"""The size of an hour's recording of 1,000 threads, and what reporting it costs."""

import os
import subprocess
import time
from pathlib import Path

from harness import BUILD, STACKPAUSE, run, scratch_folder

PAUSES_PER_MINUTE = 6000


def measure(recording: Path) -> str:
    began = time.monotonic()
    report = subprocess.Popen([STACKPAUSE, "report", recording], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(report.pid, 0)
    seconds = time.monotonic() - began
    assert status == 0
    return (f"{seconds:.2f} s | {usage.ru_utime + usage.ru_stime:.2f} s | "
            f"{usage.ru_maxrss / 1024:.0f} MB")


def main() -> None:
    recording = scratch_folder() / "long.sp"
    print("| 100 pauses a second, 10 of 1,000 threads active | File | Report | CPU | Memory |")
    print("|---|---|---|---|---|")
    for minutes in (6, 60):
        with recording.open("wb") as file:
            run(BUILD / "tools/long_recording", minutes * PAUSES_PER_MINUTE, stdout=file)
        size = f"{recording.stat().st_size / 1e6:.1f} MB"
        print(f"| {minutes} minutes | {size} | {measure(recording)} |")
