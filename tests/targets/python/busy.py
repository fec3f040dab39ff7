"""Calls and returns millions of times a second, in phases that it times."""

import time

from target import serve, spawn

seconds = {}


def a3(x):
    return x + 1


def a2(x):
    return a3(x)


def a1(x):
    return a2(x)


def b2(x, wider=None, frame=None):
    return x - 1


def b1(x):
    return b2(x)


def calls():
    for i in range(2000):
        a1(i)
        b1(i)


def c2():
    yield 1
    yield 2


def c1():
    yield from c2()


def d1():
    for i in range(3):
        yield b2(i)


def generators():
    for _ in range(400):
        for _ in c1():
            pass
        sum(d1())


class Made:
    def __init__(self, x):
        self.x = a3(x)


def fail(x):
    raise KeyError(x)


def through_c():
    for i in range(500):
        max(i, 1, key=b1)
        Made(i)
        try:
            fail(i)
        except KeyError:
            pass


def work():
    while True:
        for phase in (calls, generators, calls, through_c):
            began = time.perf_counter()
            phase()
            seconds[phase.__name__] = seconds.get(phase.__name__, 0) + time.perf_counter() - began


spawn("busy", work)
serve(seconds.copy)
