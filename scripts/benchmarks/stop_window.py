"""How often a stop harms the calls that arm64 cannot repair. See docs/safety.md."""

from harness import WITHOUT_PERF, Process, build, profile
from measuring import print_header, print_row

SIGNALLED = "safety/signalled.c"
CASES: dict[str, tuple[int, int, str]] = {
    "`epoll_pwait`, signals all the time": (1, 3000, "epoll alternate"),
    "The same, and the handler leaves a descriptor": (1, 3000, "epoll decoy"),
    "The same, on an alternate stack": (1, 3000, "epoll alternate decoy"),
    "`sigtimedwait` for half the time": (30, 30, "sigtimedwait"),
    "`sigtimedwait` for a hundredth of it": (30, 30, "sigtimedwait seldom"),
}


def main() -> None:
    print_header("Target", "Runs", "Stops", "Needless EINTR", "Lost EINTR", "Wrong descriptor")
    for name, (runs, pauses, arguments) in CASES.items():
        totals = [0, 0, 0, 0]
        for _ in range(runs):
            with Process(build(SIGNALLED), *arguments.split()) as target:
                result = profile("-p", target.pid, "-n", pauses, "-i", "2ms", under=WITHOUT_PERF)
                counts = [result["quality"]["stops"], *target.ask().values()]
                totals = [total + count for total, count in zip(totals, counts)]
        print_row([name, str(runs), *map(str, totals)])
