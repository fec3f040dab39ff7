"""The built-in rules, each on its real runtime."""

import os
import re
from pathlib import Path

import pytest

from harness import TARGETS, build, need, need_file, profile, run
from waiting import (STRIPPED, await_sites, check_waits, holder_names, settle, site_at,
                     threads_at_rest)

PTHREADS = "waits/pthreads.c"
MUTEXES = {name: ("lock", "mutex", f"{name}_mu") for name in (
    "plain", "recursive", "checked", "adaptive", "inherit", "robust", "shared", "retaken")}
PRIMITIVES = {
    **MUTEXES,
    "timed": ("lock", "mutex", "plain_mu"),
    "member": ("lock", "mutex", "cache+0xa0"),
    "reader": ("lock", "rwlock", "written_rw"),
    "writer": ("lock", "rwlock", "written_rw"),
    "behind_reader": ("lock", "rwlock", "read_rw"),
    "printer": ("lock", "libc"),
    "second": ("lock", "once", "once"),
    "condvar": ("sync", "condvar"),
    "semaphore": ("sync", "semaphore", "tokens"),
    "barrier": ("sync", "barrier"),
    "joiner": ("join", "thread"),
}

with_and_without_debug_files = pytest.mark.parametrize("names", [[], STRIPPED],
                                                       ids=["installed", "stripped"])


@pytest.mark.parametrize("flags, names", [((), []), ((), STRIPPED), (("-static",), STRIPPED),
                                          (("-O0",), STRIPPED)],
                         ids=["installed", "stripped", "static", "unoptimised"])
def test_glibc(start, flags, names):
    threads = threads_at_rest(start(build(PTHREADS, *flags)), *names)
    check_waits(threads, PTHREADS, {**PRIMITIVES, "condvar": ("sync", "condvar", "jobs_ready"),
                                    "barrier": ("sync", "barrier", "start_line")})
    owned = [*MUTEXES, "timed", "member", "reader", "writer", "printer"]
    assert holder_names(threads) == {**dict.fromkeys(owned, "pthreads"), "joiner": "plain"}
    assert threads["behind_reader"]["holder_status"] == "unknown"


@pytest.mark.parametrize("flag", ["-m32"])
def test_glibc_in_32_bits(start, flag):
    threads = threads_at_rest(start(build(PTHREADS, flag)), *STRIPPED)
    check_waits(threads, PTHREADS, {**PRIMITIVES, "member": ("lock", "mutex", "cache+0x50")})
    owned = [*MUTEXES, "timed", "member"]
    assert holder_names(threads) == {**dict.fromkeys(owned, "pthreads"), "joiner": "plain"}


def test_glibc_spinlock(start):
    source = "waits/holders.c"
    report = profile("-p", start(build(source), "spinning").pid, "-n", 20, *STRIPPED)
    site = site_at(report, source, "busy_waiter", "running")
    assert (site["kind"], site["call"]) == ("spin", "pthread_spin_lock")


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_musl(start, flags):
    threads = threads_at_rest(start(build(PTHREADS, *flags, compiler="musl-gcc")), *STRIPPED)
    check_waits(threads, PTHREADS, PRIMITIVES)
    owned = ["recursive", "checked", "inherit", "robust"]
    assert holder_names(threads) == {**dict.fromkeys(owned, "pthreads"), "joiner": "plain"}
    assert {threads[name]["holder_status"] for name in ("plain", "shared", "reader")} == {"unknown"}


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_musls_malloc_lock(start, flags):
    source = "waits/allocator.c"
    target = start(build(source, *flags, compiler="musl-gcc"))
    waits = await_sites(lambda site: site["call"] == "futex", "-p", target.pid, "-i", "1ms",
                        "--freeze", "none", *STRIPPED)
    assert {(site["class"], site["kind"]) for site in waits} == {("lock", "libc")}


@with_and_without_debug_files
def test_libstdcxx(start, names):
    source = "waits/standard.cpp"
    threads = threads_at_rest(start(build(source)), *names)
    check_waits(threads, source, {
        "mutex": ("lock", "mutex", "state_mu"),
        "shared": ("lock", "rwlock", "table_mu"),
        "initialiser": ("lock", "static-init"),
        "condvar": ("sync", "condvar", "jobs_ready"),
        "future": ("sync", "futex"),
        "sleeper": ("sleep", "timer"),
        "joiner": ("join", "thread"),
    })
    assert holder_names(threads) == {"mutex": "standard", "shared": "standard", "joiner": "mutex"}


def test_abseil(start):
    source = "waits/abseil.cpp"
    need_file("/usr/include/absl")
    target = start(build(source, "-labsl_synchronization"))
    lock, condition = ("lock", "mutex", None), ("sync", "condvar", None)
    check_waits(threads_at_rest(target, *STRIPPED), source, {
        "writer": lock, "reader": lock,
        "notified": condition, "condvar": condition, "awaiter": condition})
    assert site_at(profile("-p", target.pid, "-n", 3), source, "writer", "lock")["threads"] == 2


def test_rust(start, folder):
    source = "waits/standard.rs"
    run(need("rustc"), "-O", "-g", TARGETS / source, "-o", folder / "standard")
    threads = threads_at_rest(start(folder / "standard"), *STRIPPED)
    check_waits(threads, source, {
        "mutex": ("lock", "mutex", "standard::STATE"),
        "reader": ("lock", "rwlock", "standard::TABLE"),
        "writer": ("lock", "rwlock", "standard::TABLE"),
        "once": ("lock", "once"),
        "condvar": ("sync", "condvar", "standard::JOBS_READY"),
        "barrier": ("sync", "barrier"),
        "channel": ("sync", "futex"),
        "sleeper": ("sleep", "timer"),
        "joiner": ("join", "thread"),
    })
    assert holder_names(threads) == {"joiner": "mutex"}


def build_with_crates(source, folder, *crates):
    """From Debian's sources. Each crate may use those before it."""
    rustc = [need("rustc"), "-O", "-g", "--cap-lints=allow", "-L", folder, "--out-dir", folder]
    for crate in crates:
        root = Path(need_file(f"/usr/share/cargo/registry/{crate}-[0-9]*"))
        edition = re.findall(r'(?m)^edition = "(\d+)"', (root / "Cargo.toml").read_text()) or [2015]
        name = crate.replace("-", "_")
        run(*rustc, "--crate-type=lib", "--crate-name", name, "--edition", edition[0],
            root / "src/lib.rs")
        rustc += ["--extern", f"{name}={folder}/lib{name}.rlib"]
    run(*rustc, "--edition=2021", TARGETS / source)


def test_rusts_parking_lot(start, folder):
    source = "waits/parking.rs"
    build_with_crates(source, folder, "cfg-if", "libc", "smallvec", "scopeguard", "lock_api",
                      "parking_lot_core", "parking_lot")
    target = start(folder / "parking")
    rwlock = ("lock", "rwlock", None)
    check_waits(threads_at_rest(target, *STRIPPED), source, {
        "mutex": ("lock", "mutex", None), "reader": rwlock, "writer": rwlock,
        "behind_reader": rwlock, "once": ("lock", "once", None),
        "condvar": ("sync", "condvar", None)})
    top = profile("-p", target.pid, "-n", 3, *STRIPPED)["sites"][0]
    assert (top["kind"], top["threads"], top["object"]) == ("mutex", 3, None)


OPENMP = "waits/openmp.c"


def test_openmp_asleep(start):
    target = start(build(OPENMP, "-fopenmp"), env={"OMP_WAIT_POLICY": "passive"})
    check_waits(threads_at_rest(target, *STRIPPED), OPENMP, {
        "critical": ("lock", "openmp"),
        "lock": ("lock", "openmp"),
        "barrier": ("sync", "barrier"),
    })


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_spinning(start, compiler):
    # libgomp spins only briefly when it has more threads than CPUs, unless it does not know that.
    target = start(build(OPENMP, "-fopenmp", compiler=compiler),
                   env={"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite",
                        "OMP_THREAD_LIMIT": "2"})
    top = profile("-p", target.pid, "-n", 30, "-t", "critical", *STRIPPED)["sites"][0]
    assert (top["class"], top["kind"], os.path.basename(top["file"])) == (
        "running", "spin", "openmp.c")


def test_tbb(start):
    source = "waits/tbb.cpp"
    threads = threads_at_rest(start(build(source, "-ltbb")), *STRIPPED)
    check_waits(threads, source, {"mutex": ("lock", "mutex"), "reader": ("lock", "rwlock")})
    # It waits for the value 2, as a contended mutex does.
    assert (threads["worker"]["class"], threads["worker"]["holder"]) == ("sync", None)


def test_a_thread_with_only_library_code_has_its_site_in_that_library(start):
    # With libc's debug file, start_thread is the only frame outside the wait that has a name.
    target = start(build("waits/tbb.cpp", "-ltbb"))
    threads_at_rest(target)
    site = profile("-p", target.pid, "-n", 5, "-t", "worker", "--only", "sync")["sites"][0]
    assert site["module"].startswith("libtbb")


def test_mpi(start):
    source = "waits/mpi.c"
    alone = {"OMPI_MCA_btl": "self", "OMPI_MCA_pml": "ob1", "OMPI_MCA_ess_singleton_isolated": "1"}
    target = start(build(source, compiler="mpicc"), env={**os.environ, **alone})
    report = profile("-p", target.pid, "-n", 50, *STRIPPED)
    site = site_at(report, source, "receive", "running")
    assert (site["kind"], site["call"]) == ("spin", "MPI_Recv")
    assert site["percent"] > 80


def test_libuv(start):
    source = "waits/libuv.c"
    target = start(build(source, "-luv"), env={"UV_THREADPOOL_SIZE": "1"})
    threads = threads_at_rest(target, *STRIPPED)
    check_waits(threads, source, {
        "loop": ("io", "poll", "events"),
        "mutex": ("lock", "mutex", "state_mu"),
        "semaphore": ("sync", "semaphore", "tokens"),
    })
    assert (threads["pool"]["class"], threads["pool"]["function"]) == ("sync", "uv_cond_wait")


def test_nodes_parked_workers_are_never_ranked(start):
    target = start(need("node"), "-e", "setInterval(() => {}, 1e6); console.log('ready')")
    settle(target.pid)
    sites = profile("-p", target.pid, "-n", 3)["sites"]
    assert sum(site["threads"] for site in sites if site["kind"] == "condvar") >= 4
    if any("+0x" in site["function"] for site in sites if site["kind"] == "condvar"):
        pytest.skip("this Node.js is stripped of the name that a rule needs")
    assert [site["class"] for site in sites if site["percent"] and site["class"] == "sync"] == []


def test_the_gil_by_native_frames(start):
    target = start(need("/usr/bin/python3"), TARGETS / "waits/gil.py")
    report = profile("-p", target.pid, "-n", 100, "--native", *STRIPPED)
    threads = {kind: sum(site["threads"] for site in report["sites"] if site["kind"] == kind)
               for kind in ("gil", "cpu", "semaphore", "condvar")}
    # A waiter wakes every 5 ms to ask for the GIL, and counts as running until it gets a CPU.
    assert threads["gil"] > 0.5
    assert threads["gil"] + threads["cpu"] == pytest.approx(3, abs=0.2)
    assert threads["semaphore"] == pytest.approx(1, abs=0.2)
    assert threads["condvar"] < 0.05
