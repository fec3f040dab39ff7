"""speedscope itself, which reads both its own format and Trace Event JSON."""

import base64
import json
from pathlib import Path

import pytest

import scene
from harness import BUILD, need, stackpause, wait_until


def speedscope_app():
    return Path(need("speedscope")).resolve().parents[1] / "dist/release"


def open_in_speedscope(browser, folder, export_format):
    """Gives the rows of its first profile's table: total time, own time and name."""
    exported = stackpause("report", "-f", export_format, scene.shop().save(folder / "shop.sp"))
    # As its own command hands a file over.
    loader = folder / "loader.js"
    encoded = base64.b64encode(exported.stdout.encode()).decode()
    loader.write_text(f"speedscope.loadFileFromBase64('shop.{export_format}.json', '{encoded}')")
    browser.visit(f"{(speedscope_app() / 'index.html').as_uri()}"
                  f"#localProfilePath={loader}&view=sandwich")
    return wait_until(lambda: browser.texts("tr"), "speedscope shows its table")


def test_its_schema_accepts_a_real_run(folder):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((speedscope_app() / "file-format-schema.json").read_text())
    path = folder / "convoy.speedscope.json"
    stackpause("-o", path, "-i", "20ms", "--", BUILD / "convoy", 1)
    file = json.loads(path.read_text())
    jsonschema.validate(file, schema)
    assert "[lock] mutex log_mu" in [frame["name"] for frame in file["shared"]["frames"]]


def test_it_imports_every_profile_and_sums_them_rightly(browser, folder):
    rows = open_in_speedscope(browser, folder, "speedscope")
    assert "2.00s (33%)2.00s (33%)[lock] mutex log_mu" in rows
    assert "4.00s (67%)0.00ns (<0.01%)save" in rows
    assert "All threads (1/4)" in browser.find("body").text


def test_it_imports_the_trace(browser, folder):
    rows = open_in_speedscope(browser, folder, "trace")
    assert any(row.startswith("1.00s (50%)1.00s (50%)[io] fdatasync /data/log") for row in rows)
    assert f"shop (pid {scene.PID}), writer-1 (tid {scene.PID}) (1/3)" in browser.find("body").text
