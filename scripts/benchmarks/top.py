"""What the live view costs beyond sampling alone, and whether its memory grows with time."""

import os
import time
from pathlib import Path

from harness import STACKPAUSE, Process, build, scratch_folder
from measuring import figure, print_header, print_row
from terminal import Terminal

SETTLING_SECONDS = 7  # for the window to fill
MEASURED_SECONDS = 20


def usage_of(pid: int) -> tuple[float, float]:
    """Seconds of CPU so far, and resident megabytes."""
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return ((int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK"),
            int(fields[23]) * os.sysconf("SC_PAGE_SIZE") / 2**20)


def measure(*arguments: object) -> list[str]:
    with Terminal(scratch_folder(), STACKPAUSE, *arguments) as terminal:
        pid = int(terminal.ask("pane_pid")[0])
        time.sleep(SETTLING_SECONDS)
        first_cpu, first_mb = usage_of(pid)
        time.sleep(MEASURED_SECONDS)
        last_cpu, last_mb = usage_of(pid)
    return [f"{figure(100 * (last_cpu - first_cpu) / MEASURED_SECONDS)}%",
            f"{first_mb:.1f} MB, then {last_mb:.1f} MB"]


def main() -> None:
    print_header("Target", "Command", "Share of a core", f"Memory, {MEASURED_SECONDS} s apart")
    with Process(build("sampling/crowd.c"), 1, 1000, 30, 8) as target:
        for command in ["-d", "1h"], ["top"]:
            print_row(["1 spinning, 8 waking, 1,000 asleep", f"`{' '.join(command)}`",
                       *measure(*command, "-p", target.pid)])
