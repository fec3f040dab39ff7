"""What the tests of the listing and of the views share."""

import json
import unicodedata

from harness import stackpause

# Each view's options, with its own field in JSON.
VIEWS = {
    "--by site": "sites", "--by line": "rows", "--by function": "rows", "--by stack": "stacks",
    "--by tree": "tree", "--by thread": "pools", "--by object": "objects", "--by time": "steps",
    "--around main": "around", "--raw 1": "raw", "--charge main": "charges",
}


def width(line):
    return sum(0 if unicodedata.combining(character) else
               2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in line)


def without_notes(text):
    return text.partition("\n  ! ")[0].splitlines()


def assert_one_screen(text):
    lines = without_notes(text)
    assert max(map(width, lines)) <= 80 and len(lines) <= 32, text


def line_with(text, *parts):
    found = [line for line in text.splitlines() if all(part in line for part in parts)]
    assert found, (parts, text)
    return found[0]


def only(rows, **fields):
    found = [row for row in rows if all(row[name] == value for name, value in fields.items())]
    assert len(found) == 1, (fields, rows)
    return found[0]


class Recording:
    """One run of the sampler, to put many questions to."""

    def __init__(self, folder, *arguments):
        self.path = folder / "run.sp"
        stackpause("--save", self.path, "-o", "/dev/null", *arguments)

    def text(self, *options, **settings):
        return stackpause("report", self.path, *options, **settings).stdout

    def json(self, *options):
        return json.loads(self.text("-f", "json", *options))
