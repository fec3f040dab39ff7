"""The exports for viewers that run in a browser, opened in those viewers."""

import base64
import json
from pathlib import Path

import pytest

import scene
from harness import BUILD, need, stackpause, wait_until
from scene import MARKUP

IMPORT_TRACE = """
    const model = new tr.Model();
    new tr.importer.Import(model, new tr.importer.ImportOptions()).importTraces([arguments[0]]);
    return {
        warnings: model.importWarnings.map(warning => warning.message),
        slices: model.getAllThreads().flatMap(thread => thread.sliceGroup.slices.map(slice => [
            thread.parent.name, thread.name, slice.parentSlice && slice.parentSlice.title,
            slice.title, slice.category, slice.args.object, slice.start, slice.duration])),
    };
"""


def speedscope_app():
    return Path(need("speedscope")).resolve().parents[1] / "dist/release"


def test_speedscopes_schema_accepts_a_real_run(folder):
    jsonschema = pytest.importorskip("jsonschema")
    schema = json.loads((speedscope_app() / "file-format-schema.json").read_text())
    path = folder / "convoy.speedscope.json"
    stackpause("-o", path, "-i", "20ms", "--", BUILD / "convoy", 1)
    file = json.loads(path.read_text())
    jsonschema.validate(file, schema)
    assert "[lock] mutex log_mu" in [frame["name"] for frame in file["shared"]["frames"]]


def test_speedscope_imports_every_profile_and_sums_them_rightly(browser, folder):
    exported = stackpause("report", "-f", "speedscope", scene.shop().save(folder / "shop.sp"))
    # As its own command hands a file over.
    loader = folder / "loader.js"
    encoded = base64.b64encode(exported.stdout.encode()).decode()
    loader.write_text(f"speedscope.loadFileFromBase64('shop.speedscope.json', '{encoded}')")
    browser.visit(f"{(speedscope_app() / 'index.html').as_uri()}"
                  f"#localProfilePath={loader}&view=sandwich")
    rows = wait_until(lambda: browser.texts("tr"), "speedscope shows its table")
    assert "2.00s (33%)2.00s (33%)[lock] mutex log_mu" in rows
    assert "4.00s (67%)0.00ns (<0.01%)save" in rows
    assert "All threads (1/4)" in browser.find("body").text


def test_chromiums_trace_viewer_imports_the_trace(browser, folder):
    exported = stackpause("report", "-f", "trace", scene.shop().save(folder / "shop.sp"))
    browser.visit("chrome://tracing")
    wait_until(lambda: browser.driver.execute_script("return window.tr && !!tr.importer.Import"),
               "the viewer has loaded")
    model = browser.driver.execute_script(IMPORT_TRACE, exported.stdout)
    assert model["warnings"] == []
    assert ["shop", "writer-2", "pthread_mutex_lock", "[lock] mutex log_mu", "lock", "log_mu", 0,
            2000] in model["slices"]
    assert ["shop", MARKUP, "[cut]", "parse", "frame", None, 1000, 1000] in model["slices"]
