"""What the tests of waits share: reading dumps and results so far, and finding sites."""

import json
import signal
from pathlib import Path

from harness import (STACKPAUSE, Process, children_of, line_of, scratch_folder, stackpause,
                     wait_until)

# Most machines have no debug files, and having them hides mistakes in the rules.
STRIPPED = ["--debug-dir", scratch_folder()]


def settle(*pids):
    """Waits until every thread sleeps in a wait that is not a start-up loop's short nap."""
    def look():
        tasks = [task for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
        return [(task / "syscall").read_text() + (task / "schedstat").read_text()
                for task in tasks]

    readings = []

    def is_still():
        readings.append(look())
        return readings[-5:] == [readings[-1]] * 5 and "running" not in "".join(readings[-1])

    wait_until(is_still, "every thread is blocked")


def await_children(pid, count=1):
    return wait_until(lambda: len(found := children_of(pid)) >= count and found,
                      f"it has {count} children")


def pids_option(pids):
    return ["-p", ",".join(map(str, pids))]


def dump(*arguments):
    return json.loads(stackpause("dump", "-f", "json", *arguments).stdout)


def read_report(sampler):
    lines = [sampler.read_line()]
    while lines[-1] != "}":
        assert lines[-1], "the sampler has ended"
        lines.append(sampler.read_line())
    return json.loads("".join(lines))


def ask_so_far(sampler):
    sampler.send_signal(signal.SIGUSR2)
    return read_report(sampler)


def await_sites(is_wanted, *options):
    """Samples until there are some such sites, and gives them."""
    with Process(STACKPAUSE, "-f", "json", "-d", "1h", *options, ready=False) as sampler:
        sampler.await_sampling()
        return wait_until(lambda: list(filter(is_wanted, ask_so_far(sampler)["sites"])),
                          "the site is seen")


def await_object(text, *options):
    return await_sites(lambda site: text in (site["object"] or ""), *options)[0]


def by_name(report):
    return {thread["name"]: thread for thread in report["dump"]}


def threads_at_rest(target, *options):
    settle(target.pid)
    return by_name(dump("-p", target.pid, *options))


def flowing(text):
    """Without the listing's line breaks and padding."""
    return " ".join(text.split())


def check_waits(threads, source, expected):
    """`expected` maps a thread's name, which also marks its line, to (class, kind, object)."""
    found = {name: tuple(threads[name][field] for field in ("class", "kind", "object"))[:len(wait)]
             for name, wait in expected.items()}
    assert found == expected
    places = {name: (Path(threads[name]["file"] or "").name, threads[name]["line"])
              for name in expected}
    assert places == {name: (Path(source).name, line_of(source, name)) for name in expected}


def holder_names(threads):
    return {name: thread["holder"]["name"] for name, thread in threads.items() if thread["holder"]}


def site_at(report, source, mark, wait_class):
    line = line_of(source, mark)
    return next(site for site in report["sites"] if site["class"] == wait_class
                and site["line"] == line and site["file"].endswith(Path(source).name))
