"""Real browsers with no network, for the tests of pages.

A page draws when it can, which on a busy machine may be seconds later and in parts. So a test never trusts one look:
it puts all that it expects into a condition for `Page.until`.
"""

import contextlib
import os
import shutil
import subprocess
import time

import pytest
from viewing import pixels

BROWSERS = ("chromium", "firefox")
_PATIENCE = 180
_CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
]
_COLLECT_FAULTS = """() => {
  const faults = (window.faults = []), logError = console.error;
  addEventListener("error", (event) => faults.push(event.message));
  addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
  addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
  console.error = (...words) => (faults.push(words.join(" ")), logError(...words));
}"""


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on the PATH")


@contextlib.contextmanager
def _display():
    """Even without a window, Firefox has WebGL only where there is an X server."""
    line = [_program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


@contextlib.contextmanager
def started(name):
    """Yields the browser's one page, or skips the test with the name of what is missing."""
    webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
    with contextlib.ExitStack() as stack:
        if name == "chromium":
            options, start = webdriver.ChromeOptions(), webdriver.Chrome
            options.binary_location = _program("chromium", "chromium-browser")
            options.arguments.extend(_CHROMIUM_FLAGS)
            service = webdriver.ChromeService(_program("chromedriver"))
        else:
            options, start = webdriver.FirefoxOptions(), webdriver.Firefox
            options.binary_location = _program("firefox-esr", "firefox")
            options.add_argument("-headless")
            options.set_preference("webgl.force-enabled", True)
            options.set_preference("network.dns.disabled", True)
            options.set_preference("dom.w3c_touch_events.enabled", 1)
            driver = _program("geckodriver")
            service = webdriver.FirefoxService(driver, env=os.environ | {"DISPLAY": stack.enter_context(_display())})
        options.enable_bidi = True
        options.timeouts = {"script": 1000 * _PATIENCE}
        yield Page(stack.enter_context(start(options, service)), name)


class Page:
    """Places are in pixels from the top left of the window."""

    def __init__(self, driver, browser):
        self.driver, self.browser = driver, browser
        driver.command_executor.client_config.websocket_timeout = _PATIENCE
        driver.script.pin(_COLLECT_FAULTS)

    def open(self, address, width=900, height=760):
        self.driver.switch_to.default_content()
        self.driver.get("about:blank")
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(context=self.driver.current_window_handle, viewport=size)
        self.driver.get(address)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def until(self, condition):
        """The first value of `condition()` that is not None or false. A failed assertion in it counts as not yet."""
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                value = condition()
                assert value is not None and (getattr(value, "ndim", 0) or value), "the page never showed it"
                return value
            except AssertionError:
                if time.monotonic() > deadline:
                    raise
            time.sleep(0.05)

    def all(self, selector):
        """By XPath if it starts with a slash, else by CSS."""
        return self.driver.find_elements("xpath" if selector.startswith("/") else "css selector", selector)

    def find(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def button(self, label):
        return self.find(f"//button[normalize-space()='{label}']")

    def text(self, selector="body"):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", selector)

    def shows(self, words):
        self.until(lambda: words in self.text())

    def box(self, element):
        """Left, top, right and bottom."""
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", element)
        return [round(box[side]) for side in ("left", "top", "right", "bottom")]

    def picture(self):
        return pixels(self.driver.get_screenshot_as_png())

    def mouse(self, *steps, button=0):
        """Each step is a place to move to, "down" or "up"."""
        self._act({"mouse": steps}, "mouse", button)

    def touch(self, *fingers):
        """Each finger comes down at the first of its places and is lifted at the last."""
        steps = {f"finger{k}": [path[0], "down", *path[1:], "up"] for k, path in enumerate(fingers)}
        self._act(steps, "touch", 0)

    def _act(self, pointers, kind, button):
        def action(step):
            if isinstance(step, str):
                return {"type": f"pointer{step.capitalize()}", "button": button}
            return {"type": "pointerMove", "duration": 0, "x": round(step[0]), "y": round(step[1])}

        sources = [
            {"type": "pointer", "id": name, "parameters": {"pointerType": kind}, "actions": list(map(action, steps))}
            for name, steps in pointers.items()
        ]
        self.driver.execute("actions", {"actions": sources})

    @property
    def faults(self):
        """The page's errors, and its requests to anywhere but this machine."""
        local = ("data:", "blob:", "http://127.0.0.1:")
        requests = self.run("return performance.getEntriesByType('resource').map(entry => entry.name)")
        return self.run("return window.faults") + [address for address in requests if not address.startswith(local)]
