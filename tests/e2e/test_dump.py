"""stackpause dump."""

import re

import pytest

from harness import BUILD, build, line_of, need, run, stackpause, wait_until
from waiting import by_name, dump, flowing, settle

HOLDERS = "waits/holders.c"


@pytest.fixture
def chain(start):
    target = start(build(HOLDERS), "chain")
    settle(target.pid)
    return target


def test_equal_stacks_are_grouped_with_their_state_object_and_holder(chain):
    middle = by_name(dump("-p", chain.pid))["middle"]["tid"]
    title, first, *others = stackpause("dump", "-p", chain.pid).stdout.strip().split("\n\n")
    assert flowing(title) == f"holders (pid {chain.pid}) 5 threads, 4 distinct stacks"
    assert re.match(rf"2 threads S lock first \(\d+(-|, )\d+\): mutex outer_mu held by middle "
                    rf"\({middle}\), in a lock wait at middle holders.c:", flowing(first))
    assert f"▸ first holders.c:{line_of(HOLDERS, 'first')}" in first
    assert [group.splitlines()[0] for group in others[:3]] == [
        "1 thread  S lock", "1 thread  S I/O pipe", "1 thread  S I/O pipe"]


def test_every_thread_has_the_frames_that_eu_stack_finds(chain):
    ours = {thread["tid"]: thread for thread in dump("-p", chain.pid)["dump"]}
    blocks = run(need("eu-stack"), "-p", chain.pid).stdout.split("TID ")[1:]
    theirs = {int(block.split(":")[0]): block.count("\n#") for block in blocks}
    assert {tid: sum(not frame["inlined"] for frame in thread["frames"])
            for tid, thread in ours.items()} == theirs
    assert {(thread["state"], thread["cut"]) for thread in ours.values()} == {("S", None)}


def test_sleeping_threads_are_not_woken(chain):
    before = chain.threads("schedstat")
    dump("-p", chain.pid)
    assert chain.threads("schedstat") == before


def test_a_running_thread_has_its_stack(start):
    target = start(build(HOLDERS), "short-naps")
    wait_until(lambda: target.ask()["held"], "it has started")
    spinner = by_name(dump("-p", target.pid))["spinner"]
    assert spinner["state"] == "R"
    assert "run_spinner" in [frame["function"] for frame in spinner["frames"]]


def test_a_pool_is_one_group(start):
    target = start(BUILD / "convoy", 60, ready=False)
    target.await_sleepers(200)
    text = stackpause("dump", "-p", target.pid, "-t", "^pool$").stdout
    target.terminate()  # so that it removes its log
    target.wait()
    assert "200 threads, 1 distinct stack" in text
    assert "condvar jobs_ready" in flowing(text)


def test_selections_keep_the_holders_that_they_leave_out(chain):
    threads = by_name(dump("-p", chain.pid, "--only", "lock"))
    assert set(threads) == {"first", "middle"}
    assert threads["middle"]["holder"]["name"] == "last"
    assert list(by_name(dump("-p", threads["middle"]["tid"]))) == ["middle"]


def test_frames_select_threads(chain):
    assert set(by_name(dump("-p", chain.pid, "--focus", "^middle$"))) == {"middle"}
    assert {"middle", "last"} & set(by_name(dump("-p", chain.pid, "--ignore", "^middle$"))) == {
        "last"}
    nothing = stackpause("dump", "-p", chain.pid, "--focus", "absent").stdout
    assert "no thread matches" in nothing and "--by" not in nothing


def test_it_writes_to_a_file(chain, folder):
    assert stackpause("dump", "-p", chain.pid, "-o", folder / "dump.txt").stdout == ""
    assert "5 threads" in (folder / "dump.txt").read_text()


@pytest.mark.parametrize("arguments", [[], ["--", "true"], ["-n", "5"]])
def test_wrong_usage_gets_one_line(arguments):
    result = stackpause("dump", *arguments, status=2)
    assert (result.stdout, len(result.stderr.splitlines())) == ("", 1)
