"""Each way of installing gives a program that profiles, away from the checkout."""

import json
import os
import re
import shutil

import pytest

from harness import BUILD, REPOSITORY, STACKPAUSE, build, need, need_root, run, stackpause
from terminal import Terminal

PARTS = {"bin/stackpause", "share/man/man1/stackpause.1",
         "share/bash-completion/completions/stackpause", "share/zsh/site-functions/_stackpause",
         "share/fish/vendor_completions.d/stackpause.fish", "share/doc/stackpause/LICENSE",
         "share/doc/stackpause/THIRD_PARTY.md", "share/doc/stackpause/docs/install.md"}
BUILD_PATIENCE = 900


def make(*arguments, checkout=REPOSITORY):
    where = [f"BUILD={os.path.relpath(BUILD, REPOSITORY)}"] if checkout == REPOSITORY else []
    run("make", "-s", "-C", checkout, f"-j{os.cpu_count()}", *where, *arguments,
        timeout=BUILD_PATIENCE)


def files_under(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir()}


@pytest.fixture
def target(start):
    process = start(build("top/phases.c"))
    process.await_sleepers(4)
    return process


def check_profiles(target, *command):
    report = json.loads(run(*command, "-p", target.pid, "-n", 20, "-f", "json", cwd="/").stdout)
    ranked = {site["class"]: site for site in report["sites"] if site["percent"]}
    assert (ranked["running"]["function"], ranked["lock"]["function"]) == ("morning", "pass_gate")
    assert ranked["lock"]["file"].endswith("phases.c")
    assert ranked["lock"]["holders"][0]["function"] == "morning"


def test_install_and_uninstall_touch_only_their_own_files(folder):
    root = folder / "staging area"
    prefix = root / "opt/my tools"
    neighbours = {"bin/other", "share/man/man1/other.1"}
    for name in neighbours:
        (prefix / name).parent.mkdir(parents=True)
        (prefix / name).touch()
    place = f"DESTDIR={root}", "PREFIX=/opt/my tools"
    make("install", *place)
    assert files_under(prefix) >= PARTS
    assert len(files_under(root)) == len(files_under(prefix))
    assert (prefix / "bin/stackpause").read_bytes() == STACKPAUSE.read_bytes()
    make("uninstall", *place)
    assert files_under(prefix) == neighbours
    assert not (prefix / "share/doc/stackpause").exists()


def test_from_a_clone(folder, target):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("this is not a git checkout")
    clone = folder / "clone"
    settings = folder / "gitconfig"  # another user may own the checkout
    settings.write_text("[safe]\ndirectory = *\n")
    run(need("git"), "clone", "--depth=1", REPOSITORY.as_uri(), clone,
        env={**os.environ, "GIT_CONFIG_GLOBAL": str(settings)})
    make("install", f"PREFIX={folder}/local", "CFLAGS=-O0", checkout=clone)
    assert run("git", "-C", clone, "status", "--porcelain").stdout == ""
    shutil.rmtree(clone)
    check_profiles(target, folder / "local/bin/stackpause")


def test_from_the_debian_package(folder, target):
    need("dpkg-shlibdeps")
    make("deb")
    version = stackpause("--version").stdout.split()[1]
    processor = run("dpkg", "--print-architecture").stdout.strip()
    package = BUILD / f"stackpause_{version}_{processor}.deb"
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert {"libc6", "libunwind8", "libncursesw6"} <= set(re.split(r"[ ,\n]", depends))
    assert all(line.split()[1] == "root/root"
               for line in run("dpkg-deb", "--contents", package).stdout.splitlines())

    # A root of its own, with an empty database: hence the libraries seem to be missing.
    for name in "info", "updates":
        (folder / "var/lib/dpkg" / name).mkdir(parents=True)
    dpkg = ["dpkg", f"--root={folder}", f"--log={os.devnull}", "--force-not-root,depends,bad-path",
            "--path-include=*"]
    run(*dpkg, "--install", package)
    assert run(*dpkg, "--verify", "stackpause").stdout == ""
    assert files_under(folder / "usr") >= {
        "share/man/man1/stackpause.1.gz", "share/zsh/vendor-completions/_stackpause",
        "share/doc/stackpause/copyright"}
    check_profiles(target, folder / "usr/bin/stackpause")
    run(*dpkg, "--purge", "stackpause")
    assert files_under(folder / "usr") == set()


@pytest.fixture
def jailed(folder):
    """A command that runs the static file in a root that holds nothing else but /proc."""
    need_root("for chroot")
    make("static")
    root = folder / "root"
    (root / "proc").mkdir(parents=True)
    shutil.copy(BUILD / "stackpause-static", root / "stackpause")
    return ["unshare", f"--mount-proc={root}/proc", need("chroot"), root, "/stackpause"]


def test_the_static_file_attaches_from_an_empty_root(jailed, target):
    check_profiles(target, *jailed)
    check_profiles(target, *jailed, "--freeze", "all", "--thread", "worker|queuer")
    assert "static build" in run(*jailed, "--debuginfod", "-p", target.pid, status=2).stderr


def test_the_static_file_launches_in_an_empty_root(jailed, folder):
    shutil.copy(build("top/phases.c", "-static"), folder / "root")
    # The target ends with its input, which stays open until the listing is complete.
    script = '(until [ -s "$0" ]; do sleep 0.05; done) | "$@"'
    listing = folder / "root/listing.txt"
    run("sh", "-c", script, listing, *jailed, "-d", "1s", "-o", listing.name, "--", "/phases")
    assert re.search(r"S lock +pass_gate phases\.c:\d+ +mutex gate", listing.read_text())


def test_the_static_file_shows_top_without_terminfo_or_locales(jailed, folder, target):
    with Terminal(folder, *jailed, "top", "-p", target.pid) as terminal:
        terminal.expect("running +#+", "R running +morning", "^ live - by site")
        terminal.press("c", "Right")
        terminal.expect("> morning")


def test_a_glib_that_is_too_old_is_named_before_anything_is_compiled(folder):
    (folder / "glib-2.0.pc").write_text("Name: GLib\nDescription:\nVersion: 2.66.8\n")
    result = run("make", "-C", REPOSITORY, f"BUILD={folder}/build", status=2,
                 env={"PATH": os.environ["PATH"], "PKG_CONFIG_PATH": folder})
    assert "GLib is 2.66.8 here, and stackpause needs 2.68" in result.stderr
    assert not list(folder.rglob("*.o"))
