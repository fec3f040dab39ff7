"""How many of redis's replies are slow beside 10,000 idle clients, with sampling on and off."""

import contextlib
import resource
import signal
import socket
import time

import servers
from harness import STACKPAUSE, WITHOUT_PERF, Process
from measuring import ROUNDS, print_header, print_row

CLIENTS = 10000
SLOW_SECONDS = 0.003
REQUESTS = 250


def count_slow(client: socket.socket) -> int:
    slow = 0
    for _ in range(REQUESTS):
        time.sleep(0.001)  # so that the server is back in its wait
        began = time.monotonic()
        client.sendall(b"PING\r\n")
        client.recv(16)
        slow += time.monotonic() - began > SLOW_SECONDS
    return slow


def main() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with servers.redis("--maxclients", CLIENTS + 10) as server, contextlib.ExitStack() as stack:
        for _ in range(CLIENTS + 1):
            client = stack.enter_context(socket.socket(socket.AF_UNIX))
            client.connect(str(server.folder / "redis.sock"))
        count_slow(client)
        sampler = stack.enter_context(
            Process(*WITHOUT_PERF, STACKPAUSE, "-p", server.pid, "--paused", ready=False))
        sampler.await_sampling()
        slow = [0, 0]
        for turn in range(16 * ROUNDS):
            slow[turn % 2] += count_slow(client)
            sampler.send_signal(signal.SIGUSR1)
    print_header("Replies over 3 ms", "Not sampled", "Sampled")
    print_row([f"redis, {CLIENTS:,} idle clients",
               *(f"{100 * count / (8 * ROUNDS * REQUESTS):.2f}%" for count in slow)])
