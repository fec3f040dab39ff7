"""Lock waits in real databases, against what each one counts itself."""

import statistics
import time

import pytest

import servers
from harness import Process, profile, run, wait_until


def threads_where(report, **fields):
    return sum(site["threads"] for site in report["sites"] if fields.items() <= site.items())


def test_postgresql_agrees_with_pg_stat_activity():
    waiting = "select count(*) from pg_stat_activity where wait_event_type = 'Lock'"
    with servers.postgresql() as server, \
            Process(*server.pgbench, "-n", "-c", 8, "-T", 600, ready=False):
        wait_until(lambda: int(run(*server.psql, "-c", waiting).stdout), "clients wait")
        log = server.folder / "counts"
        with log.open("w") as output, Process(*server.psql, ready=False, stdout=output) as watcher:
            watcher.stdin.write(f"{waiting} \\watch 0.01\n".encode())
            report = profile("-p", server.pid, "-c", "-d", 2)
        truth = statistics.mean(map(int, log.read_text().split()))
    top = report["sites"][0]
    assert (top["class"], top["kind"], top["holders"]) == ("lock", "heavyweight", [])
    # The server counts a woken backend as waiting until it gets a CPU.
    woken = threads_where(report, function="ProcSleep", kind="cpu")
    assert threads_where(report, kind="heavyweight") + woken == pytest.approx(truth, rel=0.15)
    assert threads_where(report, kind="net") > 0
    housekeeping = [site for site in report["sites"]
                    if site["kind"] == "poll" and site["function"].endswith("WriterMain")]
    assert {(site["idle"], len(site["holders"])) for site in housekeeping} == {(True, 0)}
    assert report["deadlocks"] == []


def row_lock_seconds(server):
    status = run(*server.sql, "show global status like 'Innodb_row_lock_time'").stdout
    return int(status.split()[1]) / 1000, time.monotonic()


@pytest.fixture(scope="module")
def mariadb():
    with servers.mariadb() as server:
        yield server


def test_mariadb_metadata_locks(mariadb, start):
    start(*mariadb.sql, "lock table sbtest.sbtest1 write; select sleep(600)", ready=False)
    wait_until(lambda: "User sleep" in run(*mariadb.sql, "show processlist").stdout, "it is locked")
    start(*mariadb.sql, "select * from sbtest.sbtest1", ready=False)
    wait_until(lambda: "metadata lock" in run(*mariadb.sql, "show processlist").stdout, "it waits")
    top = profile("-p", mariadb.pid, "-n", 20, "--only", "lock")["sites"][0]
    assert (top["kind"], top["holder_status"]) == ("metadata", {"unknown": 100})
    assert top["threads"] > 0.5
    sleeper = "select id from information_schema.processlist where state = 'User sleep'"
    run(*mariadb.sql, f"kill {run(*mariadb.sql, sleeper).stdout}")


def test_mariadb_ranks_a_row_lock_that_outlasts_the_run(mariadb):
    update = "update sbtest.sbtest1 set k = k + 1 where id = 1"
    waits = "show status like 'Innodb_row_lock_current_waits'"
    with Process(*mariadb.sql[:-1], "--unbuffered", ready=False) as holder:
        holder.stdin.write(f"begin; {update}; select 'locked';\n".encode())
        assert holder.read_line() == "locked"
        with Process(*mariadb.sql, update, ready=False):
            wait_until(lambda: int(run(*mariadb.sql, waits).stdout.split()[1]), "it waits")
            top = profile("-p", mariadb.pid, "-n", 30)["sites"][0]
    assert top["kind"] == "row" or top["named_caller"].startswith("handler::ha_index_read_map")
    assert (top["idle"], top["threads"]) == (False, 1)


def test_mariadb_agrees_with_innodb_row_lock_time(mariadb):
    load = ["--threads=16", "--time=600", "--mysql-ignore-errors=all", "oltp_write_only", "run"]
    with Process(*mariadb.sysbench, *load, ready=False):
        wait_until(lambda: row_lock_seconds(mariadb)[0] > 1, "clients wait")
        waited_before, began = row_lock_seconds(mariadb)
        report = profile("-p", mariadb.pid, "-d", 2)
        waited_after, ended = row_lock_seconds(mariadb)
    top = report["sites"][0]
    # Debian's build is stripped: the function that waits has no name, but its caller has.
    assert top["kind"] == "row" or top["named_caller"].startswith("handler::ha_index_read_map")
    truth = (waited_after - waited_before) / (ended - began)
    assert top["threads"] == pytest.approx(truth, rel=0.2)
    assert {site["idle"] for site in report["sites"]
            if "wait_for_tasks" in (site["function"] or "") and site["class"] == "sync"} == {True}
    assert report["deadlocks"] == []
