"""Each check of scripts/lint-layout can fail, and passes what it should."""

import pytest

from harness import REPOSITORY, run


def lint(folder, includes):
    for name, headers in includes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    result = run(REPOSITORY / "scripts/lint-layout", folder, status=None)
    assert bool(result.returncode) == bool(result.stderr)
    return result.stderr


def test_includes_with_the_flow_pass(folder):
    assert lint(folder, {
        "profile/a.h": ["generated.h"], "profile/a.c": ["profile/a.h"],
        "report/formats/html/b.h": ["profile/a.h"], "cli/c.c": ["report/formats/html/b.h"]}) == ""


@pytest.mark.parametrize("file, header", [
    ("profile/a.c", "report/b.h"), ("report/analysis/a.h", "report/text/b.h"),
    ("report/views/a.c", "report/formats/html/b.h"), ("report/a.c", "sampler/b.h"),
    ("profile/a.c", "profile/recording/b.h"), ("cli/a.c", "tests/b.h")])
def test_an_include_against_the_flow_fails(folder, file, header):
    assert lint(folder, {file: [header], header: []}).startswith(f"{file}: includes {header},")


def test_a_relative_path_does_not_hide_an_include(folder):
    assert "includes cli/b.h" in lint(folder, {"profile/a.c": ["../cli/b.h"], "cli/b.h": []})


@pytest.mark.parametrize("includes", [
    {"cli/a.c": ["cli/b.h"], "cli/b.c": ["cli/a.h"], "cli/a.h": [], "cli/b.h": []},
    {"cli/a.c": ["cli/b.h"], "cli/b.h": ["cli/c.h"], "cli/c.h": ["cli/a.h"], "cli/a.h": []}])
def test_a_circle_of_modules_fails(folder, includes):
    [fault] = lint(folder, includes).splitlines()
    assert "circle" in fault and "cli/a -> cli/b" in fault


def test_a_folder_may_have_20_sources_and_no_more(folder):
    assert lint(folder, {f"cli/deep/{n}.{end}": [] for n in range(20) for end in "ch"}) == ""
    assert "cli/deep/ has 21 .c files" in lint(folder, {"cli/deep/more.c": []})
