"""Debian's servers, each in a temporary folder. They end with their `with` block."""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, Process, need, run, scratch_folder, wait_until


@contextlib.contextmanager
def temporary_folder():
    folder = scratch_folder()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def serving(folder, command, is_up, **options):
    log = folder / "server.log"
    with log.open("w") as output, Process(*command, ready=False, stdout=output, cwd=folder,
                                          stderr=subprocess.STDOUT, **options) as server:
        wait_until(lambda: server.poll() is not None or is_up(), f"{command[0]} is up")
        assert server.poll() is None, log.read_text()
        server.folder = folder
        yield server


def succeeds(*command):
    return run(*command, status=None).returncode == 0


@contextlib.contextmanager
def redis(*settings):
    """`benchmark` is the start of a redis-benchmark command line."""
    need("redis-server", "redis-cli", "redis-benchmark")
    with temporary_folder() as folder:
        address = folder / "redis.sock"
        command = ["redis-server", "--port", 0, "--unixsocket", address, "--save", "", *settings]
        with serving(folder, command, lambda: succeeds("redis-cli", "-s", address, "ping")) as up:
            up.cli = ["redis-cli", "-s", address]
            up.benchmark = ["redis-benchmark", "-s", address]
            up.await_load = lambda: wait_until(
                lambda: int(run("redis-cli", "-s", address, "dbsize").stdout), "it has a key")
            yield up


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def free_port():
    """Bound but not listening, so the port stays ours until a server shares it."""
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        yield reservation.getsockname()[1]


@contextlib.contextmanager
def nginx(locations="", workers=2):
    """Serves a 64 KiB page at `url`."""
    program = need("wrk", "nginx")
    with temporary_folder() as folder, free_port() as port:
        (folder / "index.html").write_text("x" * 65536)
        paths = "".join(f"{kind}_temp_path {kind};"
                        for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(
            f"daemon off; worker_processes {workers}; pid nginx.pid; events {{}} http {{ {paths}"
            f"access_log off; sendfile on; "
            f"server {{ listen 127.0.0.1:{port}; root .; {locations} }} }}")
        command = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with serving(folder, command, lambda: accepts(port)) as server:
            server.origin = f"http://127.0.0.1:{port}"
            server.url = f"{server.origin}/index.html"
            yield server


def unprivileged(folder):
    """Options that run a program as a plain user who owns the folder."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextlib.contextmanager
def postgresql(*settings, scale=1):
    """Holds pgbench's tables. `pgbench` and `psql` are the starts of command lines."""
    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres"))
    if not programs:
        pytest.skip("postgresql is not installed")
    tools = programs[-1].parent
    with temporary_folder() as folder:
        user = unprivileged(folder)
        run(tools / "initdb", "-N", "-A", "trust", "-U", "postgres", "data", cwd=folder, **user)
        client = ["-h", folder, "-U", "postgres"]
        command = [tools / "postgres", "-D", "data", "-k", folder, "-h", "", *settings]
        with serving(folder, command, lambda: succeeds(tools / "pg_isready", *client),
                     **user) as server:
            server.pgbench = ["env", "PGDATABASE=postgres", tools / "pgbench", *client]
            server.psql = [tools / "psql", *client, "-XAt"]
            try:
                run(*server.pgbench, "-i", "-s", scale)
                yield server
            finally:
                # Its children leave the process group, and it has shared memory to remove.
                server.send_signal(signal.SIGQUIT)
                server.wait(PATIENCE)


@contextlib.contextmanager
def mariadb(*settings, rows=100):
    """Holds sysbench's table. `sysbench` and `sql` are the starts of command lines."""
    program = need("sysbench", "mariadb-install-db", "mariadb", "mariadbd")
    with temporary_folder() as folder:
        address = folder / "mariadb.sock"
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=32M",
                  f"--user={pwd.getpwuid(os.geteuid()).pw_name}"]
        run("mariadb-install-db", *common, "--auth-root-authentication-method=normal",
            "--skip-test-db")
        sql = ["mariadb", "--no-defaults", "-S", address, "-u", "root", "-N", "-e"]
        command = [program, *common, f"--socket={address}", "--skip-networking", *settings]
        with serving(folder, command, lambda: succeeds(*sql, "select 1")) as server:
            server.sql = sql
            server.sysbench = ["sysbench", f"--mysql-socket={address}", "--mysql-user=root",
                               f"--table-size={rows}"]
            run(*sql, "create database sbtest")
            run(*server.sysbench, "oltp_write_only", "prepare")
            yield server
