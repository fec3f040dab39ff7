import contextlib
import functools
import shutil
import signal

import pytest

pytest.register_assert_rewrite("harness", "waiting")

import harness  # noqa: E402
import scene  # noqa: E402
from browser import chromium  # noqa: E402
from page import Page  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="for CI, which lacks nothing")


def pytest_collection_modifyitems(items):
    """Leaves out the tests whose parameters have a compiler flag of the other processor."""
    foreign = ["-m32", "-fcf-protection", "ibtplt"] if harness.IS_ARM else ["-mbranch-protection"]
    items[:] = [item for item in items if not hasattr(item, "callspec")
                or not any(flag in str(item.callspec.params) for flag in foreign)]


def pytest_sessionstart():
    """Targets would inherit what nohup, or a shell's &, ignores. A handler is not inherited."""
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_sessionfinish(session):
    browsers.close()
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--fail-on-skip"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def time_limit():
    """A test that hangs fails, and the rest still run."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(2 * harness.PATIENCE * max(1, harness.REPEATS // 10))
    yield
    signal.alarm(0)


@pytest.fixture
def start():
    """Starts a harness.Process that ends with the test."""
    with contextlib.ExitStack() as processes:
        yield lambda *command, **options: processes.enter_context(
            harness.Process(*command, **options))


@pytest.fixture
def folder():
    """Unlike tmp_path, it is on a disk, open to other users, and short enough for a socket."""
    path = harness.scratch_folder()
    yield path
    shutil.rmtree(path, ignore_errors=True)


browsers = contextlib.ExitStack()


@functools.lru_cache(maxsize=None)
def shared_chromium():
    browsers.callback(shared_chromium.cache_clear)
    return browsers.enter_context(chromium())


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    """Files in a row share a browser. It ends before other tests, whose timing it could disturb."""
    if not nextitem or (nextitem.module != item.module and "browser" not in nextitem.fixturenames):
        browsers.close()


@pytest.fixture(scope="module")
def browser():
    return shared_chromium()


@pytest.fixture
def page(browser):
    """Every test also checks that the console stays clean, and that nothing else is fetched."""
    opened = Page(browser)
    yield opened
    assert browser.problems() == []
    assert set(browser.requests()) <= {opened.path.as_uri()}


@pytest.fixture(scope="module")
def recording():
    """Of scene.shop(), for the tests of the page."""
    return scene.shop().save(harness.scratch_folder() / "shop.sp")


@pytest.fixture
def shop(page, recording):
    return page.open(recording.with_suffix(".html"), "report", recording)
