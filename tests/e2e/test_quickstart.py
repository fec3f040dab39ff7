"""The example that the README begins with."""

from harness import BUILD, REPOSITORY, profile, wait_until

SOURCE = (REPOSITORY / "examples/convoy.c").read_text().splitlines()


def test_the_convoys_lock_and_its_holder_are_named(start):
    convoy = start(BUILD / "convoy", 600, ready=False)
    wait_until(lambda: len(convoy.states()) > 205, "all its threads have started")
    result = profile("-p", convoy.pid, "-n", 60)
    convoy.terminate()  # so that it removes its log
    convoy.wait()
    site = next(site for site in result["sites"] if site["class"] == "lock")
    assert (site["function"], site["kind"], site["object"]) == ("log_append", "mutex", "log_mu")
    assert "pthread_mutex_lock" in SOURCE[site["line"] - 1]
    assert "log_append" in {holder["function"] for holder in site["holders"]}
    # An emulator is so slow that a few waits end while they are read.
    assert result["quality"]["complete_stacks_percent"] >= 90
