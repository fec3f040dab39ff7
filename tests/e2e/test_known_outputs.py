"""Every view and format of recordings that release 0.1.0 made gives what it is known to give.

After a change that is meant, run this file as a program, and read the diff of known-outputs.txt.
"""

import gzip
import hashlib
import json
import os
import re
import shlex

import pytest

from harness import REPOSITORY, stackpause

RECORDINGS = REPOSITORY / "tests/recordings"
KNOWN = RECORDINGS / "known-outputs.txt"
SLOW, FAST, OTHER = "bakery-slow.sp", "bakery-fast.sp", "version-1.sp"

VIEWS = [*(f"--by {view}" for view in "site line function stack tree thread object time".split()),
         "--around bake", "--around bakery.c:53", "--charge knead --charge ring_up"]
SELECTIONS = ["--idle", "-t baker --only lock,io", "--focus knead --ignore '^bake$'",
              "--from 0.4 --to 0.9", "-t night", "--only join"]
EXPORTS = ["folded", "pprof", "speedscope", "trace", "html"]

# These are kept whole, and the rest as digests.
LISTINGS = [
    *(f"report {view} {SLOW}" for view in VIEWS),
    *(f"report {selection} {FAST}" for selection in SELECTIONS[1:4]),
    f"report --unweighted {OTHER}", f"report {SLOW} {FAST} {OTHER}", f"diff {SLOW} {FAST}"]
CASES = [
    *LISTINGS,
    *(f"report -f json {view} {SLOW}" for view in VIEWS),
    *(f"report {view} --top 100 --idle {FAST} {OTHER}" for view in VIEWS[:-1]),
    *(f"report -f {form} {selection} {SLOW}"
      for form in ("text", "json", "trace") for selection in SELECTIONS),
    *(f"report -f {form} {files}" for form in EXPORTS for files in (SLOW, f"{FAST} {OTHER}")),
    *(f"{command} -f {form} {files}" for form in ("text", "json") for command, files in [
        ("report --raw 1000 --from 0.6", SLOW), ("report --every 500ms", SLOW),
        ("report --top 100", FAST),
        ("report", f"{SLOW} {FAST} {OTHER}"), ("report --around bak", SLOW),
        ("diff --top 100", f"{SLOW} {FAST}"), ("diff --idle", f"{OTHER} {FAST}")])]


def digest(data):
    return hashlib.sha256(data).hexdigest()[:16]


def digest_page(page):
    """Of each part of its data, so that a failure tells which one changed."""
    data = json.loads(re.search(rb'id="data"[^>]*>(.*?)</script>', page, re.S)[1])
    del data["version"]
    return "".join(f"{name} {digest(json.dumps(data[name]).encode())}\n" for name in sorted(data))


def unshuffle(samples, is_json):
    """--raw draws every sample here, so only their order is left to chance."""
    if is_json:
        return "".join(sorted(map(json.dumps, json.loads(samples)["raw"]))).encode()
    return b"".join(sorted(re.sub(rb"^ *\d+ ", b"", each) for each in samples.split(b"\n\n")))


def output_of(case):
    output = stackpause(*shlex.split(case), cwd=RECORDINGS, text=False,
                        env={**os.environ, "TZ": "UTC",
                             "COLUMNS": "200" if "--raw" in case else "80"}).stdout
    if case in LISTINGS:
        return output.decode()
    if "-f html" in case:
        return digest_page(output)
    if "-f pprof" in case:
        output = gzip.decompress(output)
    if "--raw" in case:
        output = unshuffle(output, "-f json" in case)
    return digest(re.sub(rb'("exporter":"stackpause)[^"]*', rb"\1", output)) + "\n"


@pytest.mark.parametrize("case", CASES)
def test_the_output_is_the_known_one(case):
    _, *parts = re.split(r"^\$ stackpause (.*)\n", KNOWN.read_text(), flags=re.M)
    assert output_of(case) == dict(zip(parts[::2], parts[1::2]))[case]


if __name__ == "__main__":
    KNOWN.write_text("".join(f"$ stackpause {case}\n{output_of(case)}" for case in CASES))
