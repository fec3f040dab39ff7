"""Works and reads the HTML page as its user would."""

from harness import stackpause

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
READ_COLOUR = """
    const [canvas, across] = arguments;
    // From a copy, since Chromium warns of a canvas that is read twice.
    const copy = new OffscreenCanvas(1, 1).getContext("2d");
    copy.drawImage(canvas, -Math.floor(across * canvas.width), -4);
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

    def click(self, selector, text=""):
        texts = self.texts(selector)
        index = next(index for index, each in enumerate(texts) if each.startswith(text))
        self.browser.find_all(selector)[index].click()
        self.browser.settle()

    def type(self, selector, text):
        self.find(selector).clear()
        self.find(selector).send_keys(text)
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
        canvas = self.browser.find_all("#lanes canvas")[lane]
        return [self.browser.driver.execute_script(READ_COLOUR, canvas, each) for each in places]
