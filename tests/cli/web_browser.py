"""Chromium and Firefox, driven as a user would drive them, for the tests of HTML pages."""

import os
import shutil

import pytest
from firefox_driver import firefox_executor

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
    "--disable-background-networking", "--disable-component-update",
]  # fmt: skip
TIMEOUT_S = 60

# WebDriver's codes for keys.
TAB, ENTER, ESCAPE, END, HOME = "\ue004", "\ue007", "\ue00c", "\ue010", "\ue011"
PAGE_UP, LEFT, UP, RIGHT, DOWN = "\ue00e", "\ue012", "\ue013", "\ue014", "\ue015"

# A page is busy from a change of its address until it has drawn that.
WAIT_UNTIL_DRAWN = """
const done = arguments[0];
const check = () => document.body.ariaBusy === "false" || !document.querySelector("#failure").hidden
    ? done() : setTimeout(check, 5);
requestAnimationFrame(() => setTimeout(check));
"""

# Whether the pointer could reach the middle of the element's left end, with no scrolling.
IN_SIGHT = "(box => e.contains(document.elementFromPoint(box.left + 4, box.top + box.height / 2)))(e.getBoundingClientRect())"


class Browser:
    """Elements are named by CSS selectors, and perhaps by their whole text."""

    def __init__(self, driver):
        self.driver = driver
        self.path = None

    def open(self, path, fragment="", width=1280, height=800, scheme="light"):
        if path == self.path:  # or only the fragment would change, and nothing be loaded
            self.driver.get("about:blank")
        self.path = path
        self.set_window(width, height, scheme)
        self.driver.get(path.as_uri() + fragment)
        self.wait()

    def set_window(self, width, height=800, scheme="light"):
        self.driver.execute_cdp_cmd(
            "Emulation.setDeviceMetricsOverride",
            dict(width=width, height=height, deviceScaleFactor=1, mobile=False),
        )
        features = [dict(name="prefers-color-scheme", value=scheme)]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", dict(features=features))

    def back(self):
        self.driver.back()
        self.wait()

    def reload(self):
        self.driver.refresh()
        self.wait()

    def view(self):
        """The page's address, as a dictionary."""
        return self.script("return Object.fromEntries(new URLSearchParams(location.hash.slice(1)))")

    def wait(self):
        self.driver.execute_async_script(WAIT_UNTIL_DRAWN)
        assert self.text("#failure") == ""

    def script(self, text, *arguments):
        return self.driver.execute_script(text, *arguments)

    def errors(self):
        """What the console got since the last call, which includes breaches of the policy."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def each(self, selector, expression):
        """A JavaScript expression's value for each visible element `e`."""
        return self.script(
            "return [...document.querySelectorAll(arguments[0])]"
            f".filter(e => e.checkVisibility()).map(e => {expression})",
            selector,
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def text(self, selector):
        return " ".join(self.texts(selector))

    def in_sight(self, selector):
        return [text for text, is_seen in self.each(selector, f"[e.textContent, {IN_SIGHT}]") if is_seen]

    def cells(self, rows):
        return self.each(rows, "[...e.cells].map(cell => cell.textContent)")

    def find(self, selector, text=None):
        found = [e for e, its in self.each(selector, "[e, e.textContent]") if text in (None, its)]
        assert found, f"no {selector} has the text {text!r}: {self.texts(selector)}"
        return found[0]

    def click(self, selector, text=None):
        self.find(selector, text).click()
        self.wait()

    def select(self, selector, text):
        find = "return [...arguments[0].options].find(option => option.text === arguments[1])"
        self.script(find, self.find(selector), text).click()
        self.wait()

    def press(self, *keys):
        """Waits for the page after each of `keys`, which may be a text."""
        for text in keys:
            strokes = [dict(type=kind, value=key) for key in text for kind in ("keyDown", "keyUp")]
            self.act(dict(type="key", id="keys", actions=strokes))

    def touch(self, selector, *shares):
        """Draws a finger sideways over the element, through these shares of its width."""
        centre = "arguments[0].scrollIntoView({block: 'center'}); return arguments[0].getBoundingClientRect().toJSON()"
        box = self.script(centre, self.find(selector))
        y = int(box["y"] + box["height"] / 2)
        first, *rest = (dict(type="pointerMove", x=int(box["x"] + share * box["width"]), y=y) for share in shares)
        steps = [first, dict(type="pointerDown", button=0), *rest, dict(type="pointerUp", button=0)]
        self.act(dict(type="pointer", id="finger", parameters=dict(pointerType="touch"), actions=steps))

    def act(self, source):
        self.driver.execute("actions", dict(actions=[source]))
        self.wait()

    def type(self, selector, text):
        field = self.find(selector)
        field.clear()
        field.send_keys(text)
        self.wait()

    def focused(self):
        return self.script("return document.activeElement.textContent")


class Firefox(Browser):
    """It has no way to read the console, but a page shows its own errors, and `wait` checks that."""

    def set_window(self, width, height=800, scheme="light"):
        assert scheme == "light"
        bars = self.script("return outerHeight - innerHeight")
        self.driver.set_window_rect(width=width, height=height + bars)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    webdriver = pytest.importorskip("selenium.webdriver")
    program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not installed")
    with firefox_executor(program, tmp_path_factory.mktemp("firefox"), TIMEOUT_S) as executor:
        yield Firefox(webdriver.Remote(executor, options=webdriver.FirefoxOptions()))


@pytest.fixture(params=["browser", pytest.param("firefox", marks=pytest.mark.slow)], ids=["chromium", "firefox"])
def each_browser(request):
    """Chromium, and among the slow tests Firefox."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def chromium():
    webdriver = pytest.importorskip("selenium.webdriver")
    for program in ("chromium", "chromedriver"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    # Chromium refuses to start its sandbox as root.
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(shutil.which("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        driver.set_script_timeout(TIMEOUT_S)
        yield Browser(driver)


@pytest.fixture
def browser(chromium):
    """A Browser. The test fails if anything reaches the console."""
    yield chromium
    assert chromium.errors() == []
