"""Names come from the code that is loaded, whatever has become of its path."""

import os
import re
import shutil
from pathlib import Path

import pytest

from harness import STACKPAUSE, build, need, need_root, run, wait_until
from servers import unprivileged
from stack_checks import PAUSE, THREAD_START, check_chain, only_stack, sample_process, sample_stacks

IN_FIRST = THREAD_START + "visit;enter;in_first;under_first;" + PAUSE
WITHOUT_MAP_FILES = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"]


def plugin(name, *flags):
    size = {"first": 200, "other": 1000}[name]
    return build("stacks/plugin.c", "-shared", "-fPIC", f"-DPLUGIN=in_{name}",
                 f"-DFRAME_SIZE={size}", *flags)


def install(source, path):
    """As a package manager does: a new file takes the old one's name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, f"{path}.new")
    os.rename(f"{path}.new", path)
    return path


def check_visitor(process, chain=IN_FIRST, **options):
    process.await_sleepers(2)
    check_chain(sample_process(process, **options)["visitor"], chain, whole=1)


def remove(path, change):
    if change == "deleted":
        path.unlink()
    else:
        install(plugin("other"), path)


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_root_reads_files_that_are_gone(start, folder, change):
    need_root("to open /proc/PID/map_files")
    files = install(build("stacks/host.c"), folder / "host"), install(plugin("first"), folder / "p")
    target = start(*files)
    for path in files:
        remove(path, change)
    check_visitor(target)


@pytest.mark.parametrize("change", ["deleted", "replaced"])
def test_plain_user_reads_a_library_that_is_gone_from_memory(start, folder, change):
    user = unprivileged(folder)
    sampler = install(STACKPAUSE, folder / "stackpause")
    files = install(build("stacks/host.c"), folder / "host"), install(plugin("first"), folder / "p")
    target = start(*files, **user)
    for path in files:
        remove(path, change)
    nameless = IN_FIRST.replace("in_first", r"p\+0x[0-9a-f]+")
    check_visitor(target, nameless, sampler=sampler, **user)

    install(plugin("first"), folder / "debug/p")
    threads = sample_process(target, "--debug-dir", folder / "debug", sampler=sampler, **user)
    check_chain(threads["visitor"], IN_FIRST, whole=1)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
@pytest.mark.parametrize("freeze", ["running", "all"])
def test_libraries_take_turns_at_one_address(start, build_id, freeze):
    flag = f"-Wl,--build-id={build_id}"
    target = start(build("stacks/host.c"), plugin("first", flag), plugin("other", flag), 4000)
    stacks = sample_process(target, "--freeze", freeze, pauses=300)["visitor"]
    assert target.ask()["at_same_address"] > 0
    under = [stack for stack in stacks.elements() if re.search(r";under_", stack.frames)]
    pairs = {re.search(r"([^;]*;under_\w+);", stack.frames)[1] for stack in under}
    assert pairs == {"in_first;under_first", "in_other;under_second"}
    assert sum(not stack.is_cut for stack in under) > stacks.total() / 2


def test_libraries_that_take_turns_within_the_first_pauses(start):
    """Swapping so fast, the library that was read is often back when the pause is checked."""
    target = start(build("stacks/host.c"), plugin("first"), plugin("other"), 600)
    stacks = [stack.frames for _ in range(15)
              for stack in sample_process(target, "--freeze", "all", pauses=4)["visitor"]]
    pairs = {pair for frames in stacks for pair in re.findall(r"in_\w+;under_\w+", frames)}
    assert pairs and pairs <= {"in_first;under_first", "in_other;under_second"}


@pytest.mark.parametrize("memory, flags", [
    ("anonymous", ""), ("memfd", ""), ("part", ""), ("anonymous", "-fuse-ld=lld"),
    ("anonymous", "-no-pie -Wl,-z,noseparate-code"), ("anonymous", "-Wl,--build-id=none"),
])
def test_code_that_was_moved_to_other_memory_keeps_its_names(start, memory, flags):
    target = start(build("stacks/moved_code.c", *flags.split()), memory)
    target.await_sleepers(2)
    check_chain(sample_process(target)["dozer"], THREAD_START + "outer;doze;" + PAUSE, whole=1)


def test_other_code_in_a_files_place_does_not_get_its_names(start):
    target = start(build("stacks/moved_code.c"), "altered")
    target.await_sleepers(2)
    frames = only_stack(sample_process(target)["dozer"]).frames
    assert re.search(r"\[jit\];" + PAUSE + "$", frames) and "doze;" not in frames


def test_exec_of_another_program_at_the_same_addresses(folder):
    first, other = (install(build("stacks/relay.c", "-no-pie", f"-DSTAGE=in_{name}"), folder / name)
                    for name in ("first", "other"))
    threads = sample_stacks("--", *[first, other] * 3)
    for name in ("first", "other"):
        stages = {stage for stack in threads[name] for stage in re.findall(r";(in_\w+)", stack[0])}
        assert stages == {f"in_{name}"}


@pytest.mark.parametrize("privilege", ["root", "no map_files"])
def test_container_has_other_files_at_the_same_paths(start, folder, privilege):
    need_root("to make namespaces")
    need("unshare", "mount", "setpriv")
    install(build("stacks/host.c"), folder / "inside/host")
    install(plugin("first"), folder / "inside/p")
    install(build("stacks/relay.c"), folder / "app/host")
    install(plugin("other"), folder / "app/p")
    drop = [] if privilege == "root" else WITHOUT_MAP_FILES
    keeper = start("unshare", "--mount", "--pid", "--fork", "--mount-proc", "sh", "-c",
                   f"mount --bind inside app && exec {folder}/app/host {folder}/app/p", cwd=folder)
    pid = keeper.threads("children")[keeper.pid].strip()
    wait_until(lambda: all(") S " in stat.read_text()
                           for stat in Path(f"/proc/{pid}/task").glob("*/stat")), "it sleeps")
    threads = sample_stacks("-p", pid, "-n", 5, "-i", "1ms", prefix=drop)
    check_chain(threads["visitor"], IN_FIRST, whole=1)


def test_chroot_after_loading(start, folder):
    need_root("to chroot")
    library = install(plugin("first"), folder / "p")
    install(plugin("other"), folder / "jail" / library.relative_to("/"))
    target = start(build("stacks/host.c"), library, env={"ROOT": str(folder / "jail")})
    check_visitor(target)
    check_visitor(target, prefix=WITHOUT_MAP_FILES)


def test_debug_file_inside_a_chroot(start, folder):
    need_root("to chroot")
    program = install(build("stacks/chain.c", "-static"), folder / "bin/chain")
    install(program, folder / "usr/lib/debug/bin/chain.debug")
    run(need("strip"), program)
    target = start(need("chroot"), folder, "/bin/chain")
    target.await_sleepers(2)
    # Without /proc, it cannot name its threads.
    assert any("outer;middle;inner;block;" in stack.frames and not stack.is_cut
               for stack in sample_process(target)["chain"])
