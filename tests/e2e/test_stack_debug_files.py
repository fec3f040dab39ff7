"""A stripped program gets its names from the right debug file, and says which file that is."""

import json
import os
import re
import select
import shutil
import socket
from pathlib import Path

import pytest

from harness import (PATIENCE, STACKPAUSE, build, line_of, need, need_root, profile, run,
                     stackpause, wait_until)
from servers import serving
from stack_checks import READ, THREAD_START, check_chain, sample_process

NAMED = THREAD_START + "outer;middle;inner;block;" + READ
NAMELESS = THREAD_START + r"(?:chain\+0x[0-9a-f]+;){4}" + READ


def start_stripped(start, folder, *flags):
    whole = build("stacks/chain.c", "-rdynamic", *flags)
    (folder / "debug").mkdir()
    run(need("objcopy"), "--only-keep-debug", whole, folder / "debug/any-name")
    run("strip", whole, "-o", folder / "chain")
    target = start(folder / "chain")
    target.await_sleepers(2)
    return target


def listing(target, *options, **run_options):
    """As one line."""
    text = stackpause("-p", target.pid, "-n", 5, "-i", "1ms", "-t", "blocked", "--idle", *options,
                      **run_options).stdout
    return " ".join(text.split())


def blocked_site(target, *options):
    (site,) = profile("-p", target.pid, "-n", 2, "-t", "blocked", "--idle", *options)["sites"]
    return site["function"], site["line"]


BLOCKED_SITE = "block", line_of("stacks/chain.c", "block")


def test_listing_names_the_debug_file_that_would_help(start, folder):
    target = start_stripped(start, folder)
    check_chain(sample_process(target)["blocked"], NAMELESS, whole=1)
    wanted = re.search(r"/usr/lib/debug/(\.build-id/\S+\.debug)", listing(target))[1]

    path = folder / "system" / wanted
    path.parent.mkdir(parents=True)
    shutil.copy(folder / "debug/any-name", path)
    assert blocked_site(target, "--debug-dir", folder / "system") == BLOCKED_SITE
    assert ".build-id" not in listing(target, "--debug-dir", folder / "system")


@pytest.mark.parametrize("flags", ["-gdwarf-4 -gz", "-gsplit-dwarf",
                                   "-fno-asynchronous-unwind-tables"])
def test_debug_folder(start, folder, flags):
    target = start_stripped(start, folder, *flags.split())
    check_chain(sample_process(target, "--debug-dir", folder / "debug")["blocked"], NAMED, whole=1)
    assert blocked_site(target, "--debug-dir", folder / "debug") == BLOCKED_SITE


def test_sections_compressed_with_zstd(start, folder):
    target = start_stripped(start, folder)
    run("objcopy", "--compress-debug-sections=zstd", folder / "debug/any-name")
    assert blocked_site(target, "--debug-dir", folder / "debug") == BLOCKED_SITE


def test_another_builds_debug_file_is_refused_aloud(start, folder):
    target = start_stripped(start, folder)
    shutil.copy(build("stacks/chain.c", "-O1"), folder / "chain.debug")
    check_chain(sample_process(target)["blocked"], NAMELESS, whole=1)
    assert "chain.debug was not used: it belongs to another build" in listing(target)


def test_dump_has_libcs_lines_only_on_request(start):
    if not Path("/usr/share/doc/libc6-dbg").exists():
        pytest.skip("libc6-dbg is not installed")
    target = start(build("stacks/chain.c"))
    target.await_sleepers(2)
    plain = stackpause("dump", "-p", target.pid).stdout
    assert "start_thread" in plain and "pthread_create.c:" not in plain and "chain.c:" in plain
    detailed = stackpause("dump", "-p", target.pid, "--debug-dir", "/usr/lib/debug").stdout
    assert "start_thread pthread_create.c:" in detailed


def client_environment(folder, port):
    return {"PATH": os.environ["PATH"], "DEBUGINFOD_URLS": f"http://127.0.0.1:{port}",
            "DEBUGINFOD_CACHE_PATH": str(folder / "cache")}


def test_debuginfod_download(start, folder):
    need_root("for a network namespace: debuginfod cannot be told to listen on loopback only")
    need("debuginfod", "debuginfod-find", "unshare", "nsenter", "ip")
    target = start_stripped(start, folder)
    environment = client_environment(folder, 8002)
    command = ["unshare", "--net", "sh", "-c",
               "ip link set lo up && exec debuginfod -p 8002 -d :memory: -F debug"]
    with serving(folder, command, lambda: "started http" in (folder / "server.log").read_text(),
                 env={"PATH": os.environ["PATH"] + ":/usr/sbin", "HOME": str(folder)}) as server:
        inside = ["nsenter", "--net", "--target", server.pid]

        def is_served():
            shutil.rmtree(folder / "cache", ignore_errors=True)  # it remembers a miss
            return run(*inside, "debuginfod-find", "debuginfo", folder / "chain", status=None,
                       env=environment).returncode == 0

        wait_until(is_served, "debuginfod has read the file")
        shutil.rmtree(folder / "cache")
        threads = sample_process(target, "--debuginfod", prefix=inside, env=environment)
    check_chain(threads["blocked"], NAMED, whole=1)


def test_debuginfod_urls_alone_cause_no_request(start, folder):
    target = start_stripped(start, folder)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        environment = client_environment(folder, listener.getsockname()[1])
        check_chain(sample_process(target, env=environment)["blocked"], NAMELESS, whole=1)
        assert select.select([listener], [], [], 0)[0] == []


def test_sampling_goes_on_while_symbols_are_awaited(start, folder):
    """The server answers only after the spinning thread has been stopped, and has run on, many
    times: that takes a sampler that neither waits for symbols nor holds a thread meanwhile."""
    need("debuginfod-find")
    target = start_stripped(start, folder)
    (spinner,) = (tid for tid, name in target.threads("comm").items() if name == "spinning\n")

    def stops():
        return int(re.search(r"\nvoluntary\w+:\s+(\d+)", target.threads("status")[spinner])[1])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        sampler = start(STACKPAUSE, "-p", target.pid, "-d", "1h", "--debuginfod", "-f", "json",
                        ready=False, env=client_environment(folder, listener.getsockname()[1]))
        listener.settimeout(PATIENCE)
        with listener.accept()[0]:
            before = stops()
            wait_until(lambda: stops() > before + 30, "the sampler pauses the target again")
    sampler.terminate()
    assert json.load(sampler.stdout)["pauses"] >= 30
