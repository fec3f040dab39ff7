"""How long the HTML page takes to open, and to follow a filter, with 1,000 threads for 60 s."""

import random
import statistics
import time
from pathlib import Path

import browser
import scene
from harness import Process, build, scratch_folder, stackpause

THREADS = 1000
SECONDS = 60
REPEATS = 5
GOAL_SECONDS = 2

# Two frames, so that the lanes in view have been painted and shown.
MEASURE = """
    const done = arguments[1];
    const start = arguments[0] ? performance.now() : 0;
    if (arguments[0]) {
        const input = document.querySelector("#from");
        input.value = arguments[0];
        input.dispatchEvent(new Event("input"));
    }
    requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(() =>
        done((performance.now() - start) / 1000))));
"""


def record_crowd(path: Path) -> Path:
    with Process(build("page/crowd.c"), THREADS) as target:
        stackpause("-p", target.pid, "-d", SECONDS, "--save", path)
    return path


def invent_restless(path: Path) -> Path:
    """No thread is idle, and at each pause a fifth of them move among 2,000 stacks 20 deep."""
    chance = random.Random(1)
    made = scene.Scene()
    threads = [made.thread(f"{'abcde'[number % 5]}-{number}") for number in range(THREADS)]
    samples = [made.sample(chance.choice(["running", "io", "lock"]),
                           *[(f"level{depth}_{chance.randrange(1 + depth // 5)}", depth + 1)
                             for depth in range(19)], (f"leaf{number % 300}", 1))
               for number in range(2000)]
    for pause in range(100 * SECONDS):
        moving = chance.sample(threads, THREADS // 5) if pause else threads
        made.pause({thread: chance.choice(samples[thread % 40::40]) for thread in moving})
    return made.save(path)


def measure(chromium: browser.Browser, title: str, recording: Path) -> None:
    page = recording.with_suffix(".html")
    start = time.monotonic()
    stackpause("report", "-o", page, recording)
    writing = time.monotonic() - start
    openings, filterings = [], []
    for repeat in range(REPEATS):
        chromium.visit(page.as_uri())
        openings.append(chromium.driver.execute_async_script(MEASURE, 0))
        filterings.append(chromium.driver.execute_async_script(MEASURE, 1 + repeat))
        assert f"{THREADS:,} threads" in chromium.find("#facts").text and not chromium.problems()
    opening = statistics.median(openings)
    verdict = "yes" if opening < GOAL_SECONDS else "NO"
    print(f"| {title} | {page.stat().st_size / 1e6:.1f} MB | {writing:.2f} s | {opening:.2f} s "
          f"| {statistics.median(filterings):.2f} s | {verdict} |")


def main() -> None:
    folder = scratch_folder()
    recordings = {"Sampled: 500 threads serve requests, 500 wait": record_crowd(folder / "a.sp"),
                  "Invented: 1.2 million changes of stack": invent_restless(folder / "b.sp")}
    print(f"| 1,000 threads, 60 s | Page | Write | Open | New range | Within {GOAL_SECONDS} s |")
    print("|---|---:|---:|---:|---:|---|")
    with browser.chromium() as chromium:
        for title, recording in recordings.items():
            measure(chromium, title, recording)
