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
    exported = stackpause("report", "-f", export_format, scene.shop().save(folder / "shop.sp"))
    # As its own command hands a file over.
    loader = folder / "loader.js"
    encoded = base64.b64encode(exported.stdout.encode()).decode()
    loader.write_text(f"speedscope.loadFileFromBase64('shop.{export_format}.json', '{encoded}')")
    browser.visit(f"{(speedscope_app() / 'index.html').as_uri()}"
                  f"#localProfilePath={loader}&view=sandwich")


def await_row(browser, beginning):
    """A row has total time, own time and name. The table is drawn in part before it is whole."""
    wait_until(lambda: any(row.startswith(beginning) for row in browser.texts("tr")),
               f"speedscope shows {beginning}")


def test_its_schema_accepts_a_real_run(folder):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((speedscope_app() / "file-format-schema.json").read_text())
    path = folder / "convoy.speedscope.json"
    stackpause("-o", path, "-i", "20ms", "--", BUILD / "convoy", 1)
    file = json.loads(path.read_text())
    jsonschema.validate(file, schema)
    assert "[lock] mutex log_mu" in [frame["name"] for frame in file["shared"]["frames"]]


def test_it_imports_every_profile_and_sums_them_rightly(browser, folder):
    open_in_speedscope(browser, folder, "speedscope")
    await_row(browser, "2.00s (33%)2.00s (33%)[lock] mutex log_mu")
    await_row(browser, "4.00s (67%)0.00ns (<0.01%)save")
    assert "All threads (1/4)" in browser.find("body").text


def test_it_imports_the_trace(browser, folder):
    open_in_speedscope(browser, folder, "trace")
    await_row(browser, "1.00s (50%)1.00s (50%)[io] fdatasync /data/log")
    assert f"shop (pid {scene.PID}), writer-1 (tid {scene.PID}) (1/3)" in browser.find("body").text
