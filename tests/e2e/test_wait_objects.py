"""Waits that are easily taken for something else, or whose object is hard to find."""

import os
import signal

import pytest

from harness import IS_ARM, build, line_of, need, need_file, need_root, profile, topics, wait_until
from waiting import (STRIPPED, await_object, check_waits, holder_names, settle, site_at,
                     threads_at_rest)

CONNECTIONS = "waits/connections.c"
DATABASE = "waits/database.c"
FUTEXES = "waits/futexes.c"


def samples_by_object(*options):
    objects = profile("--by", "object", "--idle", *options)["objects"]
    return {each["object"]: each["samples"] for each in objects}


@pytest.mark.parametrize("threads, each_us", [(1000, 50), (10, 30000)], ids=["brief", "longer"])
def test_a_process_outlives_all_the_threads_that_were_seen(threads, each_us):
    script = f"{build('waits/thread_relay.c')} {threads} {each_us} && true"
    report = profile("-i", "1ms", "--", "sh", "-c", script)
    later = [thread for thread in report["threads"] if thread["name"] != "sh"]
    assert sum(thread["samples"] for thread in later) > report["pauses"] / 10


def test_generated_code_is_named_after_the_leader_has_exited(start):
    target = start(build("waits/thread_relay.c"), 1, 10**9, ready=False)
    try:
        wait_until(lambda: "Z" in target.states(), "the leader has exited")
        assert profile("-p", target.pid, "-n", 20)["sites"][0]["function"] == "count_down"
    finally:
        os.unlink(f"/tmp/perf-{target.pid}.map")


def in_own_network():
    need_root("to make a network namespace")
    return need("unshare"), "-n", "sh", "-c", f'{need("ip")} link set lo up && exec "$@"', "-"


@pytest.mark.parametrize("scenario, apart", [("short", False), ("short-6", True)])
def test_short_connections_name_their_peer(start, scenario, apart):
    target = start(*(in_own_network() if apart else ()), build(CONNECTIONS), scenario)
    peer = f"tcp to 127.0.0.1:{target.ask()['port']}"
    samples = samples_by_object("-p", target.pid, "-n", 100, "-t", "client", "--only", "io")
    assert set(samples) <= {peer, "socket", "events", None}
    assert samples[peer] >= 0.9 * sum(samples.values())


def test_a_descriptor_that_was_reused_is_not_named(start):
    target = start(build(CONNECTIONS), "reuse")
    samples = samples_by_object("-p", target.pid, "-n", 500, "-i", "0.5ms", "-t", "reuser")
    assert "timerfd" in samples and "/dev/null" not in samples


@pytest.mark.parametrize("apart", [False, True], ids=["beside", "apart"])
def test_a_unix_client_with_a_name_is_still_a_client(start, folder, apart):
    target = start(*(in_own_network() if apart else ()), build(CONNECTIONS), "named-clients",
                   cwd=folder)
    threads = threads_at_rest(target)
    del threads["connections"]
    assert {name: thread["object"] for name, thread in threads.items()} == {
        "passer": "unix to service.sock", "passer_server": "client of service.sock",
        "binder": "unix to service.sock", "binder_server": "client of service.sock",
        "paired": "socket pair"}


TABLE = "pragma synchronous=off; create table t(x); insert into t values(1);"
WRITING = TABLE + "begin immediate"
SAVE = "insert into t values(2)"


def database_program(*flags):
    need_file("/usr/include/sqlite3.h")
    return build(DATABASE, *flags or ["-lsqlite3"])


def database_wait(*options):
    report = profile(*options, "-n", 20, "--idle", *STRIPPED)
    assert site_at(report, DATABASE, "napper", "sleep")["holders"] == []
    assert report["deadlocks"] == []
    return site_at(report, DATABASE, "saver", "lock")


def await_retries(target):
    wait_until(lambda: sum("nanosleep" in wchan for wchan in target.threads("wchan").values()) == 2,
               "it waits for the lock")


def test_sqlites_busy_wait_is_a_lock_on_the_database(start, folder):
    target = start(database_program(), "shop.db", WRITING, SAVE, cwd=folder)
    await_retries(target)
    site = database_wait("-p", target.pid)
    assert (site["kind"], site["object"]) == ("file", f"{folder}/shop.db")


def test_sqlite_linked_statically(start, folder):
    target = start(database_program("-l:libsqlite3.a", "-lm"), "shop.db", WRITING, SAVE, cwd=folder)
    await_retries(target)
    site = await_object(f"{folder}/shop.db", "-p", target.pid, *STRIPPED)
    assert (site["class"], site["line"]) == ("lock", line_of(DATABASE, "saver"))


@pytest.mark.parametrize("held", [WRITING, "pragma journal_mode=wal;" + WRITING,
                                  TABLE + "begin; select * from t"],
                         ids=["writer", "log", "reader"])
def test_a_databases_holder_is_named(start, folder, held):
    program = database_program()
    holder = start(program, "shop.db", held, cwd=folder)
    waiter = start(program, "shop.db", "", SAVE, cwd=folder)
    await_retries(waiter)
    assert database_wait("-p", waiter.pid)["object"] == (
        f"{folder}/shop.db, held by database (pid {holder.pid})")
    site = database_wait("-p", waiter.pid, "-p", holder.pid)
    assert (site["object"], site["holders"][0]["kind"]) == (f"{folder}/shop.db", "pipe")


@pytest.mark.parametrize("freeze", ["running", "all"])
def test_io_urings_threads_are_named_as_the_kernels(start, freeze):
    target = start(build("waits/ring_workers.c"))
    target.await_sleepers(2)
    report = profile("-p", target.pid, "-n", 20, "--freeze", freeze)
    assert [(site["class"], site["idle"], site["call"]) for site in report["sites"]
            if site["function"] == "[io_uring worker]"] == [
        ("running", False, None), ("sync", True, None)]
    assert not topics(report) & {"cut", "not-stopped", "stripped"}


@pytest.mark.parametrize("compiler, flags", [("gcc", ()), ("gcc", ("-m32",)), ("musl-gcc", ())],
                         ids=["glibc", "32-bit", "musl"])
def test_a_resumed_call_is_the_original_one(start, compiler, flags):
    source = "waits/resumed.c"
    target = start(build(source, *flags, compiler=compiler))

    def waits():
        return {name: [thread[field] for field in ("class", "kind", "object", "call", "line")]
                for name, thread in threads_at_rest(target, *STRIPPED).items()}

    before = waits()
    poll = "ppoll" if IS_ARM else "poll"
    assert before["wide_poller"] == ["io", "poll", "pipes", poll, line_of(source, "wide_poller")]
    target.send_signal(signal.SIGSTOP)
    wait_until(lambda: set(target.states()) == {"T"}, "it has stopped")
    target.send_signal(signal.SIGCONT)
    settle(target.pid)
    restart, least = ("128 ", 3) if IS_ARM else ("0 " if flags else "219 ", 8)  # never for ppoll
    assert sum(call.startswith(restart) for call in target.threads("syscall").values()) >= least
    assert waits() == before


def test_the_newer_futex_calls(start):
    if tuple(map(int, os.uname().release.split(".")[:2])) < (6, 7):
        pytest.skip("needs Linux 6.7")
    threads = threads_at_rest(start(build(FUTEXES)))
    check_waits(threads, FUTEXES, {
        "single": ("sync", "futex", "jobs"),
        "locker": ("lock", "mutex", "state_mu"),
        "listed": ("sync", "futex", "quit"),
        "either": ("sync", "futex", "jobs, quit"),
    })
    assert (threads["single"]["call"], threads["either"]["call"]) == ("futex_wait", "futex_waitv")
    assert holder_names(threads) == {"locker": "futexes"}


@pytest.mark.parametrize("flags", [(), ("-m32",)], ids=["64-bit", "32-bit"])
def test_a_join_on_the_threads_state(start, flags):
    threads = threads_at_rest(start(build(FUTEXES, *flags), "join"))
    check_waits(threads, FUTEXES, {"joiner": ("join", "thread")})
    assert holder_names(threads) == {"joiner": "idler"}
