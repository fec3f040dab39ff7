"""The page's main paths, in Chromium and in Firefox: its address holds its view."""

import contextlib
import urllib.parse

import pytest

from firefox import firefox
from harness import wait_until
from page import ESCAPE
from scene import MARKUP

READ_CONTROLS = """
    return [...document.querySelectorAll("input")].map(each => [each.value, each.checked]);
"""


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, browser):
    with firefox() if request.param == "firefox" else contextlib.nullcontext(browser) as started:
        yield started


def read_view(page):
    page.browser.settle()
    return (page.sites(), page.boxes(), page.browser.driver.execute_script(READ_CONTROLS),
            page.texts(".chip, .site[open] .where, .match, #axis span, #lanes [aria-pressed=true]"))


def test_a_view_survives_a_reload_a_visit_elsewhere_and_a_link(shop):
    driver = shop.browser.driver
    opening = read_view(shop)
    assert shop.find("#answer").text and shop.lane_classes(0, 0.25, 0.75) == ["I/O", "running"]
    shop.drag(0.25, 0.75)
    shop.type("#thread-pattern", "writer")
    for selector, text in [("#magnify", ""), ("#lanes button", "writer-1"), (".class-row", "I/O"),
                           ("#idle", ""), ("#lines", ""), ("#ranked summary", ""),
                           ("#boxes button", "save")]:
        shop.click(selector, text)
    shop.type("#search", "flush")
    view = read_view(shop)
    assert view[0] == [["100%", "0.5", "flush_log shop.c:30"]]
    shop.click("#filters .copy")
    link = shop.paste()
    assert link == driver.current_url
    driver.refresh()
    assert read_view(shop) == view
    driver.get("about:blank")
    driver.back()
    assert read_view(shop) == view
    shop.browser.visit(link)
    assert read_view(shop) == view
    shop.go_to("")
    assert read_view(shop) == opening


def test_back_and_forward_take_a_drag_or_a_word_as_one_step(shop):
    views = [read_view(shop)]
    for act in (lambda: shop.drag(0.1, 0.4), lambda: shop.type("#thread-pattern", "writer"),
                lambda: shop.click("#boxes button", "flush_log")):
        act()
        views.append(read_view(shop))
    driver = shop.browser.driver
    for move, view in zip([driver.back] * 3 + [driver.forward] * 2, [2, 1, 0, 1, 2]):
        before = driver.current_url
        move()
        wait_until(lambda: driver.current_url != before, "the browser has moved")
        assert read_view(shop) == views[view]


def test_escape_zooms_out_and_keeps_the_search(shop):
    whole = shop.boxes()
    shop.type("#search", "save")
    for focus in (None, "#search"):
        shop.click("#boxes .match")
        assert shop.boxes() != whole
        if focus:
            shop.click(focus)
        shop.press(ESCAPE)
        assert shop.boxes() == whole and shop.texts("#boxes .match") == ["save"]


def test_a_site_and_its_stack_are_copied_as_text(shop):
    shop.click("#ranked summary")
    shop.click(".site-body .copy", "Copy site")
    row, callers, holder, *_ = shop.paste().splitlines()
    assert row.startswith("33% ")
    assert row.endswith("  1.0 threads  S lock  save shop.c:19  mutex log_mu")
    assert callers == "    ← writer shop.c:10" and holder
    shop.click(".site-body .copy", "Copy stack")
    assert shop.paste().splitlines() == shop.texts(".stack li")
    shop.click("#boxes button", "save")
    shop.click("#flame .copy")
    assert shop.paste().splitlines() == [
        "save /src/shop.c · shop", "writer /src/shop.c · shop", "start_thread libc.c · libc.so.6",
        "writer*"]


def test_a_garbled_address_is_ignored_and_its_text_stays_text(shop):
    opening = read_view(shop)
    for fragment in ("%&=&%E0%A4%A&__proto__=1&range=NaN_&zoom=999_2&lanes=7-2_x&idle=yes",
                     "range=2_1&times=1e999_5&only=constructor&sites=99&zoom=length_1"):
        shop.browser.visit(f"{shop.path.as_uri()}#{fragment}")
        assert read_view(shop) == opening
    shop.go_to(urllib.parse.urlencode({"threads": MARKUP, "search": MARKUP}))
    assert shop.texts(".chip") == [f"{MARKUP}: 1 of 5 threads", f"search for {MARKUP}"]
    assert not shop.texts(".chip *")
