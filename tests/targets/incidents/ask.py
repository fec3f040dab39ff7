"""A server that is slow to answer or to accept, and its client.

Usage: ask.py answer|accept FAMILY ADDRESS SECONDS, which prints its port or path;
or ask.py read|poll|epoll FAMILY ADDRESS PORT COUNT
"""

import select
import socket
import sys
import time


def delay(seconds):
    time.sleep(seconds)  # line: delay


def serve(way, family, address, seconds):
    listener = socket.create_server(address if family == socket.AF_UNIX else (address, 0),
                                    family=family, dualstack_ipv6=address == "::")
    print(address if family == socket.AF_UNIX else listener.getsockname()[1], flush=True)
    while True:
        if way == "accept":
            select.select([listener], [], [])
            delay(seconds)
        with listener.accept()[0] as client:
            client.recv(1)
            if way == "answer":
                delay(seconds)


def ask(way, family, address, port):
    with socket.socket(family) as server:
        server.connect(address if family == socket.AF_UNIX else (address, int(port)))
        server.send(b"?")
        if way != "read":
            waiter = getattr(select, way)()
            waiter.register(server, select.POLLIN)
            waiter.poll()
        server.recv(1)


way, family, address, *rest = sys.argv[1:]
if way in ("answer", "accept"):
    serve(way, getattr(socket, family), address, float(rest[0]))
for _ in range(int(rest[1])):
    ask(way, getattr(socket, family), address, rest[0])
