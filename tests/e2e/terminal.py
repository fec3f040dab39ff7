"""A real terminal to type into: a tmux server of our own, with one pane."""

import os
import re
import shlex
import termios
import time

from harness import PATIENCE, need, run, words


class Terminal:
    def __init__(self, folder, *shell, width=100, height=40):
        self.server = [need("tmux"), "-u", "-S", folder / "tmux", "-f", os.devnull]
        environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8",
                       "PS1": "ready> "}
        run(*self.server, "new-session", "-d", "-x", width, "-y", height, "-c", folder, *shell,
            env=environment)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        run(*self.server, "kill-server", status=None)

    def tmux(self, *command):
        return run(*self.server, *command, encoding="utf-8").stdout

    def ask(self, *variables):
        return self.tmux("display-message", "-p",
                         " ".join(f"#{{{name}}}" for name in variables)).split()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.press("-l", "--", text)

    def enter(self, *command, suffix=""):
        self.type(f"{shlex.join(words(command))}{suffix}\n")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def expect(self, *patterns, without=(), styled=False):
        """Waits for one screen that matches them all, and gives it."""
        deadline = time.monotonic() + PATIENCE / 4
        while True:
            screen = self.screen("-e") if styled else self.screen()
            if (all(re.search(each, screen, re.M) for each in patterns)
                    and not any(re.search(each, screen, re.M) for each in without)):
                return screen
            assert time.monotonic() < deadline, f"{patterns} without {without}:\n{screen}"
            time.sleep(0.02)

    def modes(self):
        """All that a full-screen program changes, and must put back."""
        descriptor = os.open(self.ask("pane_tty")[0], os.O_RDONLY | os.O_NOCTTY)
        try:
            return (termios.tcgetattr(descriptor),
                    self.ask("alternate_on", "cursor_flag", "keypad_cursor_flag", "keypad_flag"))
        finally:
            os.close(descriptor)
