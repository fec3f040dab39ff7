"""A thread in each of Python's waits, and under each kind of frame. It tells their stacks."""

import asyncio
import concurrent.futures
import contextlib
import ctypes
import os
import queue
import socket
import threading
import time

from target import serve, spawn

LONG = 100000
rlock, lock, condition = threading.RLock(), threading.Lock(), threading.Condition()
libc = ctypes.CDLL(None)


class Teller:
    def __init__(self, held):
        with rlock, lock:
            held.set()
            self.withdraw()

    def withdraw(self):
        time.sleep(LONG)  # line: holder


def take_rlock():
    with rlock:  # line: rlock
        pass


def take_lock():
    lock.acquire()  # line: lock


def get():
    queue.Queue().get()  # line: queue


def get_simply():
    queue.SimpleQueue().get()  # line: simple


def await_event():
    threading.Event().wait()  # line: event


def await_condition():
    with condition:
        condition.wait()  # line: condition


def await_semaphore():
    threading.Semaphore(0).acquire()  # line: semaphore


def await_barrier():
    threading.Barrier(2).wait()  # line: barrier


def await_future():
    concurrent.futures.Future().result()  # line: future


def join(thread):
    thread.join()  # line: join


def connect():
    """The built-in rules skip libc's function of this name."""
    ours, theirs = socket.socketpair()
    ours.makefile().readline()  # line: socket


def numbers():
    yield time.sleep(LONG)  # line: generator


def doubled():
    yield from (2 * number for number in numbers())


@contextlib.contextmanager
def leaving():
    try:
        yield
    except KeyError:
        time.sleep(LONG)  # line: thrown


def throw():
    with leaving():
        raise KeyError


async def fetch():
    time.sleep(LONG)  # line: coroutine


async def handle():
    await fetch()


def run_loop():
    asyncio.run(asyncio.sleep(LONG))  # line: loop


def compare(first, second):
    return libc.pause()  # line: callback


def sort():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    libc.qsort((ctypes.c_int * 2)(), 2, 4, callback)


def descend(depth):
    return descend(depth - 1) if depth else time.sleep(LONG)  # line: deep


def größe():
    函数()


def 函数():
    𠀀()


def 𠀀():
    time.sleep(LONG)  # line: unicode


def generate():
    """Its line table has long steps, both ways."""
    gap = "\n" * 1000
    source = f"def made():{gap}    return max({gap}1, {gap}2, key=lambda _: time.sleep(LONG))"
    exec(compile(source + "\nmade()", "<generated>", "exec"), globals())


def name_worker():
    threading.current_thread().name = "worker"
    with open("/proc/thread-self/comm", "w") as name:
        name.write("worker")


held = threading.Event()
holder = spawn("holder", Teller, held)
held.wait()
executor = concurrent.futures.ThreadPoolExecutor(1)
executor.submit(name_worker).result()
for name, *call in [
    ("rlock", take_rlock), ("lock", take_lock), ("queue", get), ("simple", get_simply),
    ("event", await_event), ("condition", await_condition), ("semaphore", await_semaphore),
    ("barrier", await_barrier), ("future", await_future), ("join", join, holder),
    ("socket", connect), ("generator", sum, doubled()), ("thrown", throw),
    ("coroutine", asyncio.run, handle()), ("loop", run_loop), ("callback", sort),
    ("deep", descend, 700), ("unicode", größe), ("generated", generate),
]:
    spawn(name, *call)
serve()
os._exit(0)
