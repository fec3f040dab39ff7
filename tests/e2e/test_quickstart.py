"""The example that the README begins with."""

from harness import BUILD, REPOSITORY, profile

SOURCE = (REPOSITORY / "examples/convoy.c").read_text().splitlines()


def test_the_convoys_lock_and_its_holder_are_named():
    result = profile("--", BUILD / "convoy", 3)
    site = next(site for site in result["sites"] if site["class"] == "lock")
    assert (site["function"], site["kind"], site["object"]) == ("log_append", "mutex", "log_mu")
    assert "pthread_mutex_lock" in SOURCE[site["line"] - 1]
    assert "log_append" in {holder["function"] for holder in site["holders"]}
    assert result["quality"]["complete_stacks_percent"] >= 95
