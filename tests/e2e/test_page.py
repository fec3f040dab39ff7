"""The HTML page, used in headless Chromium. scene.shop() says what most of these look at."""

import re
import urllib.parse

import pytest

import scene
from harness import BUILD, REPOSITORY, build, need, run
from page import DOWN, ENTER, ESCAPE, LEFT, RIGHT, TAB, UP
from scene import MARKUP, PID


def test_it_ranks_classes_and_sites_with_callers_and_holders(shop):
    assert shop.find("#facts").text == "150 pauses in 2.0 s · 5 threads, 3.0 ranked"
    assert shop.classes() == {"running": "50%", "I/O": "17%", "lock": "33%", "sync": "–"}
    assert shop.sites()[0] == ["33%", "1.0", "save shop.c:19"]
    assert shop.texts(".callers")[0] == "← writer shop.c:10"
    assert [re.sub(r" \(#\d\)", "", text) for text in shop.texts(".holder")] == [
        "its holder was in I/O at flush_log shop.c:30 ← save shop.c:20, 50% of the time",
        "its holder was running compact shop.c:40 ← save shop.c:20, 50% of the time"]
    shop.click("#ranked summary")
    assert shop.texts(".stack li") == [
        "pthread_mutex_lock libc.c:3 · libc.so.6", "save /src/shop.c:19 · shop",
        "writer /src/shop.c:10 · shop", "start_thread libc.c:1 · libc.so.6"]
    shop.click(".site-body button")
    assert shop.texts("#boxes .match") == ["save"]


def test_it_writes_numbers_as_the_listing_does():
    edges = [0, 0.004, 0.005, 0.094, 0.095, 0.125, 0.25, 0.5, 2.5, 5, 9.94, 9.95, 99.94, 99.95,
             100.5, 999.4, 999.5, 1250, 99949, 99950, 1234567]
    cases = [*(("Count", 10 ** power - less, 0) for power in range(13) for less in (0, 1)),
             *(("Duration", round(edge * unit), 0) for edge in edges for unit in (1e3, 1e6)),
             *(("Threads", edge, 0) for edge in edges),
             *(("Percent", part, whole) for whole in (0, 8, 400, 3000)
               for part in range(whole + 1))]
    script = (REPOSITORY / "report/formats/html/script/format.js").read_text()
    script += "".join(f"console.log(format{name}({a}, {b}));" for name, a, b in cases)
    on_page = run(need("node"), "--input-type=module", input=script).stdout.splitlines()
    listed = run(BUILD / "tools/format_numbers",
                 input="".join(f"{name} {a} {b}\n" for name, a, b in cases)).stdout.splitlines()
    assert len(listed) == len(cases)
    assert [each for each in zip(cases, on_page, listed) if each[1] != each[2]] == []


def test_a_click_zooms_and_the_root_zooms_out(shop):
    whole = shop.boxes()
    assert ["save", 4, 67] in whole and ["[cut]", 2, 17] in whole
    shop.click("#boxes button", "save")
    zoomed = shop.boxes()
    assert ["save", 4, 100] in zoomed and ["[lock] mutex log_mu", 6, 50] in zoomed
    assert "price" not in shop.texts("#boxes button")
    shop.click("#boxes button", "all")
    assert shop.boxes() == whole


def test_a_box_tells_its_share_and_classes_in_words(shop):
    tooltip = shop.hover("#boxes [aria-label^='save,']")
    for fact in ("67% of all", "2.0 threads", "running 25%", "I/O 25%", "lock 50%"):
        assert fact in tooltip


def test_the_inverted_view_starts_from_the_classes(shop):
    shop.click("#inverted")
    assert sorted(box for box in shop.boxes() if box[1] == 1) == [
        ["[io] fdatasync /data/log", 1, 17], ["[lock] mutex log_mu", 1, 33], ["[running]", 1, 50]]
    shop.click("#runtime")
    shop.click("#lines")
    assert ["save shop.c:19", 2, 33] in shop.boxes()


SEARCHES = [
    ("FLUSH ", ["flush_log"], "17% matched"), ("[lock]", ["[lock] mutex log_mu"], "33% matched"),
    ("/^(save|compact)$/", ["save", "compact"], "67% matched"),
    ("/^FLUSH/i", ["flush_log"], "17% matched"), ("shop.c:19", ["save"], "33% matched"),
    ("/src/shop.c:30", ["flush_log"], "17% matched"),
    ("shop.c:1", [], "0% matched: no frame has that name or source line"),
    ("src", [], "0% matched: no frame has that name"),
    ("next_job", [], "0% matched: it is only in time that is not ranked; see Rank idle time"),
    ("/(/", [], "Not a valid regular expression")]


def test_search_marks_boxes_and_counts_each_stack_once(shop):
    for typed, boxes, said in SEARCHES:
        shop.go_to(urllib.parse.urlencode({"search": typed}))
        assert (shop.texts("#boxes .match"), shop.texts("#matched")) == (boxes, [said])


def test_a_search_says_what_the_zoom_or_a_switch_hides(shop):
    shop.click("#boxes button", "save")
    for typed, said in [("flush_log", "25% of this zoom matched; 17% of all"),
                        ("hash", "Nothing in this zoom matched; 17% of all (Esc zooms out)")]:
        shop.type("#search", typed)
        assert shop.find("#matched").text == said
    shop.go_to("search=hash&only=lock")
    assert shop.find("#matched").text == "0% matched: it is only outside the filters"
    shop.go_to("search=start_thread&runtime=0")
    assert "runtime frames, which are hidden" in shop.find("#matched").text


def test_dragging_over_a_range_filters_the_rest(shop):
    shop.drag(0.9, 0.6)
    assert float(shop.find("#from").get_property("value")) == pytest.approx(1.2, abs=0.01)
    assert shop.classes() == {"running": "67%", "I/O": "0%", "lock": "33%", "sync": "–"}
    [holder] = shop.texts(".holder")
    assert re.fullmatch(r"its holder was running compact shop.c:40 .*, 100% of the time", holder)
    assert ["compact", 5, 33] in shop.boxes() and "flush_log" not in shop.texts("#boxes button")
    assert "30 pauses" in shop.find("#selected").text
    shop.click("#magnify")
    assert shop.lane_classes(0, 0.1) == ["running"]
    shop.click("#overview canvas")
    assert shop.classes()["I/O"] == "17%" and shop.lane_classes(0, 0.1) == ["I/O"]


def test_lanes_show_each_thread_or_pool_over_time(shop):
    assert shop.texts("#lanes button") == [
        f"writer-1 {PID}", f"writer-2 {PID + 1}", f"{MARKUP} {PID + 2}", f"pool-1 {PID + 3}",
        f"pool-2 {PID + 4}"]
    assert shop.lane_classes(0, 0.49, 0.51) == ["I/O", "running"]
    assert shop.lane_classes(1, 0.5) == ["lock"] and shop.lane_classes(3, 0.5) == [None]
    assert "flush_log shop.c:30" in shop.hover("#lanes canvas", 0.25)
    assert "running 2lock 1" in shop.hover("#overview canvas", 0.75)
    shop.click("#by-thread")
    assert shop.texts("#lanes button") == ["writer* × 2", f"{MARKUP} {PID + 2}", "pool* × 2"]


def test_thread_and_class_filters_combine_and_clear(shop):
    whole = shop.sites()
    shop.type("#thread-pattern", "Writer")
    assert shop.classes() == {"running": "25%", "I/O": "25%", "lock": "50%", "sync": "0%"}
    shop.click("#lanes button", "writer-1")
    assert shop.classes()["I/O"] == "50%"
    shop.click(".class-row", "I/O")
    assert shop.sites() == [["100%", "0.5", "flush_log shop.c:30"]]
    assert shop.lane_classes(0, 0.25, 0.75) == ["I/O", None]
    shop.type("#thread-pattern", str(PID + 1))
    assert shop.find("#denominator").text == "No sample matches the filters."
    assert shop.boxes() == []
    shop.click("#reset")
    assert shop.sites() == whole


def test_an_id_is_one_threads_even_if_it_is_the_main_one(shop):
    shop.type("#thread-pattern", str(PID))
    assert shop.texts("#lanes button") == [f"writer-1 {PID}"]
    assert shop.texts(".chip") == [f"{PID}: 1 of 5 threads"]
    assert shop.classes() == {"running": "50%", "I/O": "50%", "lock": "0%", "sync": "0%"}


@pytest.mark.parametrize("fragment", ["only=sync", "threads=pool", "lanes=3-4"])
def test_the_timeline_ranks_what_the_panels_rank(shop, fragment):
    shop.go_to(fragment)
    assert shop.sites() == [["100%", "2.0", "next_job shop.c:80"]]
    assert shop.find("#peak").text == "up to 2.0 ranked"
    assert shop.lane_classes("#overview", 0.5) == shop.lane_classes(-1, 0.5) == ["sync"]
    assert "sync 2" in shop.hover("#overview canvas")


def test_each_filter_is_shown_and_can_be_removed(shop):
    whole = shop.sites()
    shop.go_to("only=io_lock&threads=writer&lanes=0&range=0.5_1.5&idle=1&search=save&zoom=0_1")
    chips = ["I/O", "lock", "writer: 2 of 5 threads", f"writer-1 ({PID})",
             "0.5 s to 1.5 s: 75 pauses", "idle time ranked", "search for save",
             "flame graph zoomed"]
    while chips:
        assert [chip.partition(", so")[0] for chip in shop.texts(".chip")] == chips
        shop.click(".chip", chips.pop())
    assert shop.sites() == whole and shop.browser.driver.current_url == shop.path.as_uri()


def test_idle_threads_are_listed_apart_until_they_are_asked_for(shop):
    assert shop.texts("#unranked .where") == ["next_job shop.c:80"]
    shop.click("#idle")
    assert shop.sites()[0] == ["40%", "2.0", "next_job shop.c:80"]
    shop.click("#reset")
    assert len(shop.sites()) == 5 and not shop.find("#idle").is_selected()
    shop.click("#lanes button", "pool-1")
    assert shop.sites() == [["100%", "1.0", "next_job shop.c:80"]]


def test_the_keyboard_reaches_and_works_every_part(shop):
    def tab_to(text):
        for _ in range(40):
            shop.press(TAB)
            if shop.texts(":focus")[0].startswith(text):
                return
        pytest.fail(f"Tab never reaches {text}")

    tab_to("lock")
    shop.press(ENTER)
    assert shop.classes()["lock"] == "100%"
    shop.press(ENTER)
    tab_to("writer-1")
    assert "flush_log shop.c:30" in shop.find("#tooltip").text
    shop.press(*[RIGHT] * 26, LEFT)
    assert shop.find("#tooltip").text.startswith("writer-1 at 1.02 s\nR running compact shop.c:40")
    shop.press(DOWN, DOWN, UP, ENTER)
    assert len(shop.sites()) == 1
    shop.press(ENTER)
    tab_to("all")
    assert "100% of all" in shop.find("#tooltip").text
    shop.press(DOWN)
    assert "67% of all" in shop.find("#tooltip").text
    shop.press(RIGHT, LEFT, RIGHT, ENTER)
    assert [MARKUP, 1, 100] in shop.boxes() and shop.focused().text == MARKUP
    assert "33% of all" in shop.find("#tooltip").text
    shop.press(ESCAPE)
    assert [MARKUP, 1, 33] in shop.boxes()
    shop.press("/hash")
    assert shop.texts("#boxes .match") == ["hash"]


def test_the_theme_follows_the_system_until_it_is_switched(shop):
    def is_dark():
        shop.browser.settle()
        colour = shop.find("body").value_of_css_property("background-color")
        assert shop.lane_classes(1, 0.5) == ["lock"]
        return int(re.search(r"\d+", colour)[0]) < 128

    for scheme in ("dark", "light"):
        shop.browser.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": scheme}]})
        assert is_dark() == (scheme == "dark")
    shop.click("#theme")
    assert is_dark()


def test_a_real_thread_with_markup_for_a_name_stays_text(page, start, folder):
    target = start(build("page/crowd.c"), 6)
    page.open(folder / "crowd.html", f"--pid={target.pid}", "-n", 10, "--idle")
    assert MARKUP in page.texts("#lanes button > :first-child")
    assert MARKUP in page.texts("#boxes button")
    assert "x" not in "".join(page.texts("b"))


@pytest.mark.parametrize("name, shown", [
    (MARKUP, MARKUP), ("<!--<script>", "<!--<script>"), ("</pre></title><i>", "</pre></title><i>"),
    ("<img src=a.png>", "<img src=a.png>"), ("@@script@@&lt;\"'", "@@script@@&lt;\"'"),
    ("__proto__", "__proto__"), ("é\x1b\u202e", r"é\x1b\u202e")])
def test_names_stay_text_wherever_they_stand(page, folder, name, shown):
    page.open(folder / "a.html", "report", scene.hostile(name).save(folder / "a.sp"))
    page.click("#ranked summary")
    assert page.browser.driver.title == f"{shown} (pid {PID}) · stackpause"
    for selector in ("h1", ".where", ".object", ".holder", ".stack li", "#lanes button",
                     "#boxes button", "#listing pre"):
        assert any(shown in text for text in page.texts(selector)), selector
    assert shown in page.hover("#lanes canvas")
    assert shown in page.texts("#answer")[0]
    assert len(page.texts("script")) == 2 and not page.texts("img, i, h1 *, pre *")


def test_a_page_holds_no_sample_that_the_command_line_left_out(page, recording, folder):
    page.open(folder / "a.html", "report", "-t", "script", "--to", "1", recording)
    assert page.sites() == [["100%", "1.0", "hash shop.c:60"]]
    assert not re.search("writer|flush_log|log_mu|next_job", page.path.read_text())


def test_a_page_without_samples_says_why(page, recording, folder):
    page.open(folder / "a.html", "report", "--only", "sleep", recording)
    assert "matches the selection" in page.find("#answer").text
    assert page.find("#selection").text == "made with --only sleep"
    assert not page.find("#views").is_displayed()


def test_merged_runs_lie_side_by_side(page, recording, folder):
    other = scene.hostile("late").save(folder / "late.sp")
    page.open(folder / "a.html", "report", recording, other)
    assert page.find("#facts").text == "160 pauses in 2.0 s · 7 threads, 3.1 ranked"
    page.type("#to", "0.1")
    assert page.classes() == {"running": "40%", "I/O": "20%", "lock": "40%", "sync": "–"}


def test_more_sites_show_when_asked_for(page, folder):
    made = scene.Scene()
    thread = made.thread("main")
    for number in range(10):
        made.pause({thread: made.sample("running", (f"step{number}", 1))})
    page.open(folder / "a.html", "report", made.save(folder / "a.sp"))
    assert len(page.sites()) == 6 and page.texts("#ranked .share .hint")[0] == "once"
    page.click("#ranked .more", "40% in 4 more sites")
    assert len(page.sites()) == 10 and "step6" in page.focused().text


def test_the_call_that_a_signal_interrupted_is_shown(page, folder):
    made = scene.Scene()
    runtime = [(name, 1, scene.RUNTIME) for name in ("free", "trim", "[signal handler called]")]
    made.pause({made.thread("shop"): made.sample("running", ("main", 7), *runtime, ("tick", 3))})
    page.open(folder / "a.html", "report", made.save(folder / "a.sp"))
    assert page.texts(".callers") == [
        "← [signal handler called] libc.c:1 ← free libc.c:1 ← main shop.c:7"]
    page.click("#runtime")
    assert [box[0] for box in page.boxes()[2:-1]] == [
        "main", "free", "[signal handler called]", "tick"]


def test_a_very_deep_stack_is_drawn_whole(page, folder):
    made = scene.Scene()
    made.pause({made.thread("deep"): made.sample("running", *[("descend", 1)] * 5000)})
    page.open(folder / "a.html", "report", made.save(folder / "a.sp"))
    assert page.boxes()[-1] == ["[running]", 5002, 100]
