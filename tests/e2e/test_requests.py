"""A client's time is charged to the end of the chain of servers that it waits for."""

import json
import re
import socket
import sys

import pytest

import servers
from harness import TARGETS, PATIENCE, Process, line_of, need, notes, profile, run, stackpause
from waiting import await_children, flowing, pids_option

ASK = [sys.executable, "-BS", TARGETS / "incidents/ask.py"]


def budget_share(result, is_wanted):
    seconds = sum(row["seconds"] for row in result["budget"] if is_wanted(row))
    return seconds / result["wall_seconds"]


@pytest.fixture(scope="module", params=["single", "threads"])
def site(request):
    """nginx, with the pids of all the servers behind it."""
    need("curl")
    with servers.free_port() as port, servers.redis("--port", port, "--bind", "127.0.0.1",
                                                    "--enable-debug-command", "yes") as redis:
        with Process(sys.executable, "-B", TARGETS / "incidents/app.py", port, request.param,
                     ready=False) as app:
            upstream = f"location / {{ proxy_pass http://127.0.0.1:{app.read_line()}; }}"
            with servers.nginx(upstream, workers=1) as nginx:
                nginx.pids = [nginx.pid, *await_children(nginx.pid), app.pid, redis.pid]
                nginx.redis, nginx.app = redis, app
                yield nginx


@pytest.mark.parametrize("has_company", [False, True], ids=["alone", "beside other clients"])
def test_curls_time_is_charged_to_redis(site, start, folder, has_company):
    if has_company:
        start("sh", "-c", f"while curl -so /dev/null {site.origin}/other; do :; done", ready=False)
        start(*site.redis.cli, "-r", -1, "-i", 0.01, "ping", ready=False, stdout=-3)
    text = stackpause(*pids_option(site.pids), "--save", folder / "run.sp", "-o", "-", "--",
                      "curl", "-so", "/dev/null", f"{site.origin}/slow/1").stdout
    assert re.search(r"curl waited [\d.]+ of [\d.]+ s for nginx worker process → python3 app.py → "
                     r"redis-server, which spent .* asleep, at debugCommand", flowing(text))
    assert has_company or "not certain" not in flowing(text)
    result = json.loads(stackpause("report", folder / "run.sp", "-f", "json").stdout)
    assert budget_share(result, lambda row: row["function"] == "debugCommand") > 0.8


def test_a_server_that_is_not_sampled_is_named(site):
    result = profile(*pids_option(site.pids[:-1]), "--", "curl", "-so", "/dev/null",
                     f"{site.origin}/slow/0.6")
    [note] = notes(result, "peer")
    assert note.endswith("leads to redis-server, which is not sampled. To follow the wait there, "
                         "add -p redis-server.")
    assert result["route"]["labels"][-1] == "python3 app.py"


def test_a_request_from_before_the_launch_is_not_taken(site, start):
    """The interval is far shorter than the first pause, which finds both requests under way."""
    other = None
    if site.app.args[-1] == "threads":
        other = start("curl", "-so", "/dev/null", f"{site.origin}/hold", ready=False)
        site.app.read_line()
    result = profile(*pids_option(site.pids), "-i", "2ms", "--", "curl", "-so", "/dev/null",
                     f"{site.origin}/slow/0.5")
    if other:
        run("curl", "-s", f"{site.origin}/release")
        other.wait(PATIENCE)
    assert result["route"]["labels"][-1] == "redis-server"
    hold = line_of("incidents/app.py", "hold")
    assert budget_share(result, lambda row: row["line"] == hold) < 0.1


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
        return True
    except OSError:
        return False


IPV6 = [("answer", "AF_INET6", "::1", "AF_INET6", "::1", "poll", 0.4, 1),
        ("answer", "AF_INET6", "::", "AF_INET", "127.0.0.1", "read", 0.4, 1)]


@pytest.mark.parametrize("slow_to, family, bound, client_family, address, way, seconds, count", [
    ("answer", "AF_INET", "127.0.0.1", "AF_INET", "127.0.0.1", "epoll", 0.02, 40),
    ("accept", "AF_INET", "127.0.0.1", "AF_INET", "127.0.0.1", "read", 0.4, 1),
    ("answer", "AF_UNIX", "socket", "AF_UNIX", "socket", "poll", 0.02, 40),
    ("accept", "AF_UNIX", "socket", "AF_UNIX", "socket", "epoll", 0.4, 1),
    *(IPV6 if has_ipv6() else [])])
def test_a_wait_leads_to_the_other_end(start, folder, slow_to, family, bound, client_family,
                                       address, way, seconds, count):
    server = start(*ASK, slow_to, family, bound, seconds, ready=False, cwd=folder)
    result = profile("-p", server.pid, "--", *ASK, way, client_family, address, server.read_line(),
                     count, cwd=folder)
    delayed = budget_share(result, lambda row: row["line"] == line_of("incidents/ask.py", "delay"))
    assert delayed * result["wall_seconds"] > 0.7 * seconds * count


def test_a_server_of_others_is_not_blamed(start):
    asked, other = (start(*ASK, "answer", "AF_INET", "127.0.0.1", 0.4, ready=False) for _ in "ab")
    start(*ASK, "read", "AF_INET", "127.0.0.1", other.read_line(), 100, ready=False)
    result = profile("-p", other.pid, "--", *ASK, "read", "AF_INET", "127.0.0.1",
                     asked.read_line(), 1)
    assert result["route"] is None
    assert budget_share(result, lambda row: row["class"] == "sleep") == 0


def test_a_servers_past_is_not_counted(start):
    server = start("sh", "-c", "i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done; echo ready; "
                   "read line")
    result = profile("-p", server.pid, "--", "sleep", 0.2)
    assert sum(thread["user_seconds"] for thread in result["threads"]) < 0.05
    assert [thread["name"] for thread in result["threads"]].count("brief threads") == 0


def test_a_command_beside_p_needs_two_dashes(start):
    refusal = stackpause("-p", start("cat", ready=False).pid, "sleep", "1", status=2).stderr
    assert "put -- before it" in refusal
