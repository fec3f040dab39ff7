"""Three threads compute under the GIL, and one waits for a queue."""

import queue
import sys
import threading


def compute():
    while True:
        sum(range(1000))


for body in (queue.Queue().get, compute, compute, compute):
    threading.Thread(target=body, daemon=True).start()
print("ready", flush=True)
sys.stdin.read()
