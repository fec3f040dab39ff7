"""Works and reads the HTML page as its user would."""

from harness import stackpause, wait_until

ENTER, TAB, ESCAPE, CONTROL = "\ue007", "\ue004", "\ue00c", "\ue009"
LEFT, UP, RIGHT, DOWN = "\ue012", "\ue013", "\ue014", "\ue015"

READ_SITES = """
    return [...document.querySelectorAll("#ranked summary")].map(row =>
        [".share b", ".threads", ".where"].map(cell => row.querySelector(cell).textContent));
"""
READ_BOXES = """
    const whole = document.querySelector("#boxes").clientWidth;
    return [...document.querySelectorAll("#boxes button")].map(box => [
        box.textContent, box.offsetTop / box.offsetHeight, Math.round(100 * box.offsetWidth / whole)
    ]);
"""
FIND_BY_TEXT = """
    const [selector, text] = arguments;
    return [...document.querySelectorAll(selector)].find(each => each.textContent.startsWith(text));
"""
GO_TO = """
    const [fragment, done] = arguments;
    const before = location.href;
    addEventListener("hashchange", () => done(), { once: true });
    location.hash = fragment;
    if (location.href === before) done();
"""
READ_COLOUR = """
    const [canvas, across] = arguments;
    // From a copy, since Chromium warns of a canvas that is read twice.
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.floor(across * canvas.width), -6);
    const pixel = copy.getImageData(0, 0, 1, 1).data;
    const colour = `rgb(${pixel[0]}, ${pixel[1]}, ${pixel[2]})`;
    const swatch = [...document.querySelectorAll("#histogram .swatch")].find(each =>
        getComputedStyle(each).backgroundColor === colour);
    return swatch ? swatch.parentElement.textContent : null;
"""


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.find = browser.find
        self.texts = browser.texts

    def open(self, path, first, *arguments):
        """Has stackpause write the page first."""
        stackpause(first, "-o", path, *arguments)
        self.path = path
        self.browser.open_report(path)
        return self

    def go_to(self, fragment):
        """As when the address is edited."""
        self.browser.driver.execute_async_script(GO_TO, fragment)
        self.browser.settle()

    def paste(self):
        """What the clipboard holds."""
        wait_until(lambda: "✓" in "".join(self.texts(".copy:focus")), "it has been copied")
        self.browser.driver.execute_script(
            "document.body.appendChild(document.createElement('textarea')).focus()")
        self.browser.actions().key_down(CONTROL).send_keys("v").key_up(CONTROL).perform()
        text = wait_until(lambda: self.find("textarea").get_property("value"), "it is pasted")
        self.browser.driver.execute_script("document.querySelector('textarea').remove()")
        return text

    def click(self, selector, text=""):
        self.browser.driver.execute_script(FIND_BY_TEXT, selector, text).click()
        self.browser.settle()

    def type(self, selector, text):
        field = self.find(selector)
        field.clear()
        field.send_keys(text)
        self.browser.settle()

    def press(self, *keys):
        self.browser.actions().send_keys(*keys).perform()
        self.browser.settle()

    def point(self, actions, selector, across):
        target = self.find(selector)
        return actions.move_to_element_with_offset(
            target, round((across - 0.5) * target.size["width"]), 0)

    def drag(self, start, end):
        actions = self.point(self.browser.actions(), "#overview canvas", start).click_and_hold()
        self.point(actions, "#overview canvas", end).release().perform()
        self.browser.settle()

    def hover(self, selector, across=0.5):
        self.point(self.browser.actions(), selector, across).perform()
        return self.find("#tooltip").text

    def focused(self):
        return self.browser.driver.switch_to.active_element

    def classes(self):
        return dict(zip(self.texts(".class-row > :first-child"), self.texts(".class-row b")))

    def sites(self):
        """Each ranked one's share, threads and place."""
        return self.browser.driver.execute_script(READ_SITES)

    def boxes(self):
        """Each one's label, row, and percentage of the graph's width."""
        return self.browser.driver.execute_script(READ_BOXES)

    def lane_classes(self, lane, *places):
        """`lane` is a number, or the selector of one of those above the list."""
        canvas = (self.find(f"{lane} canvas") if isinstance(lane, str)
                  else self.browser.find_all("#lanes canvas")[lane])
        return [self.browser.driver.execute_script(READ_COLOUR, canvas, each) for each in places]
