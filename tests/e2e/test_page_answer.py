"""What the HTML page finds, and that its figures are the listing's."""

import json
import random
import re

import pytest

import scene
from harness import BUILD, REPOSITORY, build_go, scratch_folder, stackpause, wait_until
from scene import PID
from waiting import flowing

BAKERY = REPOSITORY / "tests/recordings/bakery-slow.sp"
CLASSES = {"running": "running", "io": "I/O", "lock": "lock", "sync": "sync", "join": "join",
           "sleep": "sleep"}

# The texts that reach beyond the window or their own cell, and ticks that touch the next.
FIND_OVERLAPS = """
    const all = selector => [...document.querySelectorAll(selector)];
    const box = each => each.getBoundingClientRect();
    const spills = each => each.scrollWidth > each.clientWidth + 1 ||
        box(each).right > document.documentElement.clientWidth;
    const touches = tick => box(tick).right >
        (tick.nextSibling ? box(tick.nextSibling).left : box(tick.parentElement).right);
    return [...all("html, section, .bar, .chip, .class-row > *, .site-row > *, .share > *, " +
                   ".fixed .lane > span").filter(spills),
            ...all("#axis span").filter(touches)].map(each => each.textContent);
"""


@pytest.fixture(scope="module")
def recordings():
    folder = scratch_folder()
    made = {"jobs": scene.jobs(), "request": scene.request(), "shifts": scene.shifts(),
            "launched shifts": scene.shifts(launched=True)}
    return {"bakery": BAKERY, **{name: each.save(folder / f"{name}.sp")
                                 for name, each in made.items()}}


@pytest.fixture
def show(page, recordings, folder):
    return lambda name, *options: page.open(folder / "a.html", "report", *options, recordings[name])


def report(*arguments):
    return json.loads(stackpause("report", "-f", "json", *arguments).stdout)


def number(text):
    return float(text.strip("<%"))


def compare_with_listing(page, *arguments):
    """Gives the functions of the ranked sites."""
    listing = report(*arguments)
    ranked = [site for site in listing["sites"] if site["percent"] is not None]
    if not ranked:
        assert page.texts("#denominator") == ["No sample matches the filters."], arguments
        return set()
    samples = sum(site["samples"] for site in ranked)
    assert page.texts("#denominator")[0].startswith(f"Of {samples:,} "), arguments
    while page.texts("#ranked .more"):
        page.click("#ranked .more")
    sites = page.sites()
    # The page rounds, but never up to 100%.
    for column, field, error in [(0, "percent", 1), (1, "threads", 0.051)]:
        assert sorted(number(site[column]) for site in sites) == pytest.approx(
            sorted(site[field] for site in ranked), abs=error, rel=0.006), arguments
    classes = page.classes()
    for name, label in CLASSES.items():
        assert number(classes.get(label, "0").replace("–", "0")) == pytest.approx(
            listing["classes"][name]["percent"], abs=1), arguments
    return {site["function"] for site in ranked}


def choose_range(page, start, end, more=""):
    page.go_to(f"range={start}_{end}{more}")
    return "--from", start, "--to", end


def choose_at_random(page, chance, whole):
    """Gives the same selection as options."""
    times = sorted(chance.sample(range(int(1000 * whole["wall_seconds"])), 2))
    start, end = (time / 1000 for time in times)
    classes = chance.sample([name for name in CLASSES if any(
        site["class"] == name for site in whole["sites"])], 2)[:chance.randint(1, 2)]
    tids = ",".join(str(thread["tid"]) for thread in chance.choices(whole["threads"], k=3))
    filters = [(0.7, f"range={start}_{end}", ["--from", start, "--to", end]),
               (0.4, f"only={'_'.join(classes)}", ["--only", ",".join(classes)]),
               (0.4, f"threads={tids}", ["-t", tids]), (0.2, "idle=1", ["--idle"])]
    chosen = [each for each in filters if chance.random() < each[0]]
    page.go_to("&".join(words for _, words, _ in chosen))
    return [option for _, _, options in chosen for option in options]


@pytest.mark.parametrize("name, options, count", [
    ("bakery", (), 15), ("bakery", ("--ignore", "knead"), 5), ("launched shifts", (), 8),
    ("jobs", (), 4)])
def test_its_figures_are_the_jsons_over_random_selections(show, recordings, name, options, count):
    page = show(name, *options)
    whole = report(*options, recordings[name])
    chance = random.Random(count)
    found = [compare_with_listing(page, *choose_at_random(page, chance, whole), *options,
                                  recordings[name]) for _ in range(count)]
    assert sum(map(bool, found)) > count / 2


def test_a_real_run_shows_the_figures_of_its_listing(page, folder):
    recording = folder / "convoy.sp"
    page.open(folder / "convoy.html", f"--save={recording}", "--", BUILD / "convoy", 1)
    assert compare_with_listing(page, recording)
    assert "convoy" in page.find("#budget").text
    assert compare_with_listing(page, *choose_range(page, 0.25, 0.75), recording)


def test_goroutines_count_as_in_the_listing(page, start, folder):
    target = start(build_go("go/scenes.go", "-ldflags=-s -w"), "crowd", 20000, 1000, 0)
    wait_until(lambda: "main.long" in target.ask(), "it has begun")
    recording = folder / "crowd.sp"
    page.open(folder / "crowd.html", f"--save={recording}", "-p", target.pid, "-n", 60)
    assert "main.rest" in compare_with_listing(page, recording)
    [count] = re.findall(r"[\d,]+ goroutines", page.find("#facts").text)
    assert count in stackpause("report", recording).stdout
    assert compare_with_listing(page, *choose_range(page, 0.1, 0.4), recording)


def test_each_range_judges_idleness_anew(show, recordings):
    page = show("shifts")
    for start, end, ranked in [
            (0, 2, {"compute", "take_job", "poll_hard"}),
            (2, 4, {"compute", "nap", "save"}),
            (4, 6, {"take_job", "nap", "tick", "poll_hard", "rest"})]:
        selection = choose_range(page, start, end)
        assert compare_with_listing(page, *selection, recordings["shifts"]) == ranked


def test_waits_for_work_come_last_as_in_the_listing(show, recordings):
    page = show("shifts")
    awaiting = [site["function"] for site in report(recordings["shifts"])["sites"]
                if site["awaits_work"]]
    assert awaiting
    assert [where.split()[0] for where in page.texts("#ranked h3 ~ .site .where")] == awaiting


def test_a_function_of_many_small_sites_is_named_above_them(page, folder):
    spread = scene.Scene()
    thread = spread.thread("shop")
    for line in range(100):
        spread.pause({thread: spread.sample("running", ("main", 1), ("compile", 1),
                                            (f"step_{line}", line + 1))})
    page.open(folder / "a.html", "report", spread.save(folder / "spread.sp"))
    assert page.texts("#scatter") == ["100% is spread over 100 sites within compile."]


def test_a_launch_ranks_a_wait_only_where_it_waited_on_it(show, recordings):
    page = show("launched shifts")
    for end, is_ranked in [(4.2, False), (5, True)]:
        selection = "-t", "boss|saver", *choose_range(page, 3, end, "&threads=/boss|saver/")
        ranked = compare_with_listing(page, *selection, recordings["launched shifts"])
        assert ("rest" in ranked) == is_ranked


def test_a_build_opens_on_its_answer_and_reads_as_a_chart_of_its_jobs(show, recordings):
    page = show("jobs")
    answer = page.find("#answer").text
    assert answer.startswith("cc1 huge.c ")
    assert answer in flowing(stackpause("report", recordings["jobs"]).stdout)
    assert page.texts("#lanes button > :first-child") == [
        "python3 gen.py", "cc1 small.c", "cc1 huge.c", "make"]
    assert page.texts(".label")[0] == "[cc1 huge.c] "
    assert sorted(page.texts("#path-names span")) == ["cc1 huge.c", "python3 gen.py"]
    assert page.lane_classes("#path", 0.1, 0.5, 0.9) == ["sleep", "running", "I/O"]
    assert "In python3 gen.py (101)" in page.hover("#path canvas", 0.1)
    page.type("#thread-pattern", "small.c")
    assert page.sites() == [["100%", "0.1", "parse shop.c:1"]]
    assert page.lane_classes("#path", 0.1) == [None] and page.find("#scope").is_displayed()


def test_a_languages_frames_are_told_apart_with_their_source(show):
    page = show("jobs")
    page.click("#ranked .where", "fetch")
    assert page.texts(".stack [data-language=python]") == ["fetch /src/gen.py:3 · python"]
    assert page.texts("#boxes [data-language]") == ["fetch"]
    assert "/src/gen.py · python" in page.hover("#boxes [data-file='gen.py']")


def test_a_stripped_site_has_one_address(show):
    page = show("jobs")
    addresses = ["shop+0x2000", "shop+0x3078"]
    assert [where for _, _, where in page.sites()[:2]] == addresses
    for fragment, caller in [("sites=0-9", "shop+0x1200"), ("sites=0-9&lines=1", "shop+0x1234")]:
        page.go_to(fragment)
        assert [own.strip() for own in page.texts(".stack .own")[:2]] == addresses
        assert [box[0] for box in page.boxes() if "+0x" in box[0]] == [caller, *addresses]
    page.go_to("search=shop%2B0x1234")
    assert page.texts("#boxes .match") == ["shop+0x1200"]


def test_a_chain_across_processes_leads_to_each_of_them(show):
    page = show("request")
    assert page.texts(".chain p") == [
        "client waited 500 ms for proxy site.conf, which waited 500 ms for store",
        "For 100% of that wait, store was asleep at slow_command shop.c:4."]
    assert "its other end, proxy site.conf, was in I/O at forward" in page.texts(".holder")[0]
    page.click(".chain button", "store")
    assert page.texts(".chip") == [f"store ({PID + 2})"]


def test_a_click_on_a_stall_selects_it(show, recordings):
    page = show("request")
    stalls = report("--by", "stall", recordings["request"])["stalls"]
    assert len(page.texts("#stalls button")) == len(stalls)
    [stall] = [text for text in page.texts("#stalls button") if text.endswith(
        f", store ({PID + 2}) stalled for 500 ms, asleep at slow_command shop.c:4.")]
    page.click("#stalls button", stall)
    assert page.sites() == [["100%", "1.0", "slow_command shop.c:4"]]
    assert page.texts(".chip")[1].startswith("2 s to 2.5 s: 50 pauses")


def test_a_deadlock_comes_first_and_a_click_selects_it(page, folder):
    made = scene.Scene()
    left, right, other = map(made.thread, ["left", "right", "other"])
    for _ in range(20):
        made.pause({left: (made.sample("lock", ("f", 1), object="a"), right),
                    right: (made.sample("lock", ("g", 2), object="b"), left),
                    other: made.sample("running", ("h", 3))})
    page.open(folder / "a.html", "report", made.save(folder / "a.sp"))
    assert page.texts("header + #deadlocks button") == [
        "DEADLOCK: 2 threads wait for each other",
        "left (100) at f shop.c:1 waits for mutex a, held by right (101)",
        "right (101) at g shop.c:2 waits for mutex b, held by left (100)"]
    page.click("#deadlocks button", "DEADLOCK")
    assert page.texts(".site[open] .where") == ["f shop.c:1", "g shop.c:2"]
    page.click("#deadlocks button", "right")
    assert page.sites() == [["100%", "1.0", "g shop.c:2"]]


def test_it_names_its_selection_as_it_was_typed(show):
    page = show("bakery", "--only", "lock,io", "-t", "baker|<b>", "--from=400ms", "--to", "1")
    assert page.find("#selection code").text == "--only lock,io -t 'baker|<b>' --from 400ms --to 1"


def test_a_command_of_two_samples_is_too_short(page, folder):
    made = scene.Scene(launched=True)
    thread = made.thread("shop")
    for _ in range(2):
        made.pause({thread: made.sample("running", ("main", 1))})
    page.open(folder / "a.html", "report", made.save(folder / "a.sp", real_ns=20 * scene.MS))
    assert "too short to sample. Give it more work, or loop it." in page.find("#answer").text
    assert "%" not in page.find("body").text


@pytest.mark.parametrize("name", ["jobs", "request"])
def test_nothing_overlaps_in_a_narrow_window(show, name):
    page = show(name)
    ask = page.browser.driver.execute_cdp_cmd
    ask("Emulation.setDeviceMetricsOverride",
        {"width": 320, "height": 800, "deviceScaleFactor": 1, "mobile": False})
    try:
        for fragment in ("sites=0-9", "range=1.2341_1.2349&times=1.2341_1.2349&threads=c"):
            page.go_to(fragment)
            assert page.texts("#axis span")
            assert page.browser.driver.execute_script(FIND_OVERLAPS) == []
    finally:
        ask("Emulation.clearDeviceMetricsOverride", {})
