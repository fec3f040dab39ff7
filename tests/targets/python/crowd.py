"""One busy and 100 sleeping threads, 30 frames deep. Answers with the busy one's rounds."""

import threading

from target import serve, spawn

rounds = 0


def descend(levels, bottom):
    return descend(levels - 1, bottom) if levels else bottom()


def spin():
    global rounds
    while True:
        sum(range(1000))
        rounds += 1


for _ in range(100):
    spawn("sleeper", descend, 30, threading.Event().wait)
spawn("busy", descend, 30, spin)
serve(lambda: {"rounds": rounds})
