"""Plays the scene that its argument names."""

import asyncio
import ctypes
import gc
import itertools
import multiprocessing
import os
import random
import subprocess
import sys
import threading
import time

from target import serve, spawn

LONG = 100000


def audit(lock):
    while True:
        with lock:
            time.sleep(0.05)  # line: audit
        time.sleep(0.001)


def deposit(lock):
    while True:
        with lock:  # line: deposit
            pass
        time.sleep(0.001)


def rlock():
    lock = threading.RLock()
    for function in (audit, deposit, deposit):
        spawn(function.__name__, function, lock)


def hog():
    while True:
        sum(range(10**6))  # line: hog


def tick():
    while True:
        time.sleep(0.001)  # line: tick


def gil():
    spawn("tick", tick)
    spawn("hog", hog)


def pay(first, second, both):
    with first:
        both.wait()
        with second:  # line: pay
            pass


def refund(first, second, both):
    with second:
        both.wait()
        first.acquire()  # line: refund


def deadlock(make=threading.RLock):
    shared = make(), make(), threading.Barrier(2)
    spawn("pay", pay, *shared)
    spawn("refund", refund, *shared)


def plain_deadlock():
    deadlock(threading.Lock)


async def look_up(reader, writer):
    await reader.readline()
    time.sleep(0.05)  # line: look_up
    writer.close()


async def ask_again_and_again():
    server = await asyncio.start_server(look_up, "127.0.0.1")
    while True:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"\n")
        await reader.read()
        writer.close()


def handler():
    spawn("loop", asyncio.run, ask_again_and_again())


def remake():
    """Function fN is in the file <N>, and works on line N + 2."""
    for number in itertools.cycle(range(1, 10)):
        names = {}
        exec(compile("\n" * number + f"def f{number}():\n    sum(range(3000))", f"<{number}>",
                     "exec"), names)
        names.pop(f"f{number}")()


def recycle():
    spawn("remake", remake)


def rest(name):
    with open("/proc/thread-self/comm", "w") as comm:
        comm.write(name)
    time.sleep(LONG)  # line: rest


def family():
    if not os.fork():
        rest("forked")
    if not ctypes.PyDLL(None).fork():
        rest("forked-in-c")
    if not os.fork():
        os.execv(sys.executable, [sys.executable, "-B", __file__, "rest", "execed"])
    subprocess.Popen([sys.executable, "-B", __file__, "rest", "subprocess"])
    for method in ("fork", "spawn", "forkserver"):
        multiprocessing.get_context(method).Process(target=rest, args=[method]).start()


def outer(middle):
    middle()


def inner():
    time.sleep(LONG)  # line: inner


def garbage():
    """Each thread's middle frame, or its code, is overwritten in another way."""
    def spoil_frame(frame, byte):
        start = id(frame) + object.__basicsize__ + 8
        if sys.version_info >= (3, 11):
            start = ctypes.c_size_t.from_address(start).value
        ctypes.memmove(start, bytes(byte() for _ in range(64)), 64)

    spoilers = {
        "zeros": lambda frame: spoil_frame(frame, lambda: 0),
        "noise": lambda frame: spoil_frame(frame, lambda: random.randrange(256)),
        "ones": lambda frame: spoil_frame(frame, lambda: 255),
        "code": lambda frame: ctypes.memset(id(frame.f_code) + object.__basicsize__ - 8, 7, 8),
    }
    gc.disable()
    random.seed(1)
    for name, spoil in spoilers.items():
        thread = spawn(name, outer, eval("lambda: inner()"))
        while sys._current_frames()[thread.ident].f_code is not inner.__code__:
            time.sleep(0.001)
        frames.append(sys._current_frames()[thread.ident].f_back)
        spoil(frames[-1])


def enter_other_interpreter():
    names = {9: "_xxsubinterpreters", 13: "_interpreters"}
    module = __import__(names[13 if sys.version_info >= (3, 13) else 9])
    module.run_string(module.create(), f"import time\ntime.sleep({LONG})")  # line: enter


def interpreters():
    spawn("guest", enter_other_interpreter)


if __name__ == "__main__":
    frames = []
    globals()[sys.argv[1]](*sys.argv[2:])
    serve()
    os._exit(0)
