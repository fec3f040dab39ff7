"""Writes recordings whose every sample is chosen, so that tests have exact answers."""

import json

MS = 1_000_000
INLINED, RUNTIME = 1, 4
IDLE_RULE, AWAITS_INPUT, TIMED, DELEGATED = 1, 2, 4, 8
PID = 100
BUILD_ID = "0123456789abcdef"
MARKUP = "</script><b>x"

STATES = {"running": "R", "io": "D"}
KINDS = {"running": "cpu", "io": "disk", "lock": "mutex", "sync": "condvar", "sleep": "timer",
         "join": "child"}


def native_frame(function, line, flags=0):
    module, file = (1, "libc.c") if flags & RUNTIME else (2, "/src/shop.c")
    return {"module": module, "function": function, "file": file, "line": line, "flags": flags}


class Scene:
    def __init__(self, command="shop", **run):
        self.records = [{"format": "stackpause", "version": 1}]
        self.ids = {}
        self.counts = {}
        self.states = {}
        self.time_ns = 0
        self.add("run", command=command, pid=PID, host="box", rank=-1, interval_ns=10 * MS,
                 started_at="2024-03-01T12:00:00Z", freeze="running", cpus=8.0, **run)
        self.add("process", run=1, pid=PID, command=command)
        self.add("module", name="libc.so.6", path="/lib/libc.so.6")
        self.add("module", name="shop", path="/opt/shop", build_id=BUILD_ID)

    def add(self, table, **fields):
        key = json.dumps([table, fields])
        if key not in self.ids:
            self.ids[key] = self.counts[table] = self.counts.get(table, 0) + 1
            self.records.append({"type": table, "id": self.ids[key],
                                 **{name: value for name, value in fields.items() if value}})
        return self.ids[key]

    def process(self, label):
        """A child of the first, with one thread, which it gives."""
        command = label.split()[0]
        return self.thread(command, self.add("process", run=1, command=command, label=label,
                                             pid=PID + self.counts["thread"], parent=PID))

    def thread(self, name, process=1):
        return self.add("thread", process=process, tid=PID + self.counts.get("thread", 0),
                        name=name, started_ns=-60_000 * MS)

    def sample(self, wait_class, *frames, **fields):
        """Frames are (function, line[, flags]), or a record's fields; outermost first."""
        stack = site = 0
        for frame in frames:
            record = {"module": 2, **frame} if isinstance(frame, dict) else native_frame(*frame)
            stack = self.add("stack", parent=stack, frame=self.add("frame", **record))
            site = site if record.get("flags", 0) & RUNTIME else stack
        return self.add("sample", **{"class": wait_class, "kind": KINDS[wait_class], **fields},
                        stack=stack, site=site, state=STATES.get(wait_class, "S"))

    def pause(self, states, weight_ms=10):
        """`states` maps threads to a sample, or to (sample, holder). Others stay as they are."""
        changes = [[thread, state[0], True, "thread", state[1]] if isinstance(state, tuple)
                   else [thread, state]
                   for thread, state in states.items() if self.states.get(thread) != state]
        self.states.update(states)
        self.time_ns += weight_ms * MS
        self.records.append({"type": "pause", "time_ns": self.time_ns, "weight_ns": weight_ms * MS,
                             "changes": changes})

    def wake(self, *threads):
        """The next pause finds that they have run, though in the same sample."""
        self.states.update(dict.fromkeys(threads))

    def save(self, path, **end):
        lines = map(json.dumps, [*self.records, {"type": "end", **end}])
        path.write_text("\n".join(lines) + "\n")
        return path


def shop():
    """Three active threads and two idle ones. The first second has 100 pauses, and the next 50.

                    0 to 1 s                        1 to 2 s
    writer-1        io in flush_log                 running in compact
    writer-2        lock, held by writer-1          lock, held by writer-1
    MARKUP          running in hash, inlined        running in parse, in a cut stack
    pool-1, pool-2  idle                            idle
    """
    scene = Scene()
    holder, waiter, busy, *pool = map(scene.thread,
                                      ["writer-1", "writer-2", MARKUP, "pool-1", "pool-2"])
    start = ("start_thread", 1, RUNTIME)
    save = [start, ("writer", 10), ("save", 20)]
    flush = scene.sample("io", *save, ("flush_log", 30), ("fdatasync", 2, RUNTIME),
                         call="fdatasync", object="/data/log")
    compact = scene.sample("running", *save, ("compact", 40))
    lock = scene.sample("lock", start, ("writer", 10), ("save", 19),
                        ("pthread_mutex_lock", 3, RUNTIME), object="log_mu")
    hashing = scene.sample("running", start, ("price", 50), ("hash", 60, INLINED))
    parse = scene.sample("running", ("parse", 70), end="no-unwind-info")
    idle = scene.sample("sync", start, ("next_job", 80), object="jobs_ready")
    for _ in range(100):
        scene.pause({holder: flush, waiter: (lock, holder), busy: hashing,
                     **dict.fromkeys(pool, idle)})
    for _ in range(50):
        scene.pause({holder: compact, busy: parse}, weight_ms=20)
    return scene


def hostile(name):
    """The name stands wherever a target's text can."""
    scene = Scene(command=name)
    waiter, holder = scene.thread(name), scene.thread(name)
    lock = scene.sample("lock", ("main", 1), (name, 2), object=name)
    running = scene.sample("running", (name, 3))
    for _ in range(10):
        scene.pause({waiter: (lock, holder), holder: running})
    return scene


def shifts(**run):
    """Threads that are idle in some seconds and not in others.

                0 to 2 s                    2 to 4 s                    4 to 6 s
    boss        waits in rest               the same                    the same
    cruncher    runs                        runs                        gone
    worker      wakes 20 times a second     waits in take_job           the same
    napper      sleeps in nap               the same, holding a lock    sleeps
    saver       not yet there               waits for that lock         gone
    ticker      wakes 5 times a second      the same                    the same
    poller      as ticker, using 2% CPU     as ticker                   as ticker
    parked      wakes at every pause, where a rule knows it to be idle
    """
    scene = Scene(**run)
    boss, cruncher, worker, napper, saver, ticker, poller = map(
        scene.thread, ["boss", "cruncher", "worker", "napper", "saver", "ticker", "poller"])
    waits = {thread: scene.sample(wait_class, (function, 1)) for thread, wait_class, function in [
        (boss, "sleep", "rest"), (worker, "sync", "take_job"), (napper, "sleep", "nap"),
        (ticker, "sleep", "tick"), (poller, "sleep", "poll_hard")]}
    parked = scene.thread("parked")
    waits[parked] = scene.sample("sync", ("park", 1), flags=IDLE_RULE)
    compute, save = scene.sample("running", ("compute", 1)), scene.sample("lock", ("save", 1))
    for pause in range(600):
        shift = pause // 200
        scene.wake(parked)
        if shift == 0 and pause % 5 == 0:
            scene.wake(worker)
        if pause % 20 == 0:
            scene.wake(ticker, poller)
        scene.pause({**waits, cruncher: compute if shift < 2 else 0,
                     saver: (save, napper) if shift == 1 else 0})
        if shift == 0:
            scene.records.append({"type": "counters", "threads": [[poller, MS // 5, 0, 0, 0]]})
    return scene


def jobs():
    """A build of about 2 s, whose critical path is gen.py and then huge.c.

    python3 gen.py  sleeps in Python code from 0.02 to 0.5 s
    cc1 small.c     runs from 0.02 to 0.3 s
    cc1 huge.c      runs in stripped code from 0.5 to 2 s, and reads at one call for the last 0.5 s
    """
    scene = Scene(command="make", launched=True)
    make = scene.thread("make")
    gen, small, huge = map(scene.process, ["python3 gen.py", "cc1 small.c", "cc1 huge.c"])
    wait = scene.sample("join", ("reap_children", 1), flags=DELEGATED)
    fetch = {"function": "fetch", "file": "/src/gen.py", "line": 3, "language": "python"}
    nap = scene.sample("sleep", ("start", 1, RUNTIME), fetch)
    parse = scene.sample("running", ("parse", 1))
    caller = {"offset": 0x1234, "entry": 0x1200}
    optimise = scene.sample("running", caller, {"offset": 0x2056, "entry": 0x2000})
    read = scene.sample("io", caller, {"offset": 0x3078, "entry": 0x3000}, call="read")
    for pause in range(200):
        scene.pause({make: wait, gen: nap if 2 <= pause < 50 else 0,
                     small: parse if 2 <= pause < 30 else 0,
                     huge: 0 if pause < 50 else optimise if pause < 150 else read})
    scene.pause({huge: 0})
    return scene


def request():
    """For 3 s. From 2 to 2.5 s, a client waits for a proxy, that for a store, and that stalls."""
    scene = Scene(command="client")
    client = scene.thread("client")
    proxy, store = map(scene.process, ["proxy site.conf", "store"])
    think = scene.sample("running", ("think", 1))
    ask, forward = (scene.sample("io", (name, 1), kind="net", call="recvfrom")
                    for name in ("ask", "forward"))
    loop = scene.sample("io", ("main", 1), ("loop", 2), kind="poll", call="epoll_wait",
                        flags=AWAITS_INPUT)
    slow = scene.sample("sleep", ("main", 1), ("loop", 3), ("slow_command", 4))
    for pause in range(300):
        scene.pause({client: (ask, proxy), proxy: (forward, store), store: slow}
                    if 200 <= pause < 250 else {client: think, proxy: loop, store: loop})
    return scene
