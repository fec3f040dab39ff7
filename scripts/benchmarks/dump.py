"""The time to print the named stacks of 100 threads once."""

from harness import STACKPAUSE, Process, build
from measuring import ROUNDS, cost_of, installed, print_header, print_row, spread
from peers import GDB

PEERS = {"eu-stack (names)": ("eu-stack", "-p"),
         "eu-stack -i -s (names, lines, inlines)": ("eu-stack", "-i", "-s", "-p"),
         "gdb": GDB}


def main() -> None:
    present = installed(["eu-stack", "gdb"])
    tools: dict[str, tuple[object, ...]]
    tools = {"stackpause dump": (STACKPAUSE, "dump", "-p"),
             **{name: command for name, command in PEERS.items() if command[0] in present}}
    with Process(build("sampling/crowd.c"), 1, 100) as target:
        rounds = [[cost_of(*command, target.pid).wall_seconds for command in tools.values()]
                  for _ in range(2 * ROUNDS)]
    print_header("Tool", "ms", "Times ours")
    for index, name in enumerate(tools):
        print_row([name, spread(times[index] * 1000 for times in rounds),
                   spread((times[index] / times[0] for times in rounds), "×")])
