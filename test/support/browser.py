"""Drive the page in the Chromium that is on PATH."""

import contextlib
import io
import math
import re
import shutil

from PIL import Image
from playwright.sync_api import sync_playwright

from support import wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}
_FLAGS = [
    "--enable-unsafe-swiftshader",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",  # the page must work offline
]
# With no GPU, drawing takes every core and starves the page's timers. So only `picture` draws.
_SPARE_THE_CPU = """
window.requestAnimationFrame = (draw) =>
  setTimeout(() => window.frozen ? requestAnimationFrame(draw) : draw(performance.now()), 50);
history.replaceState(null, "", `?fixedDpr=${devicePixelRatio}`);  // or slow frames blur the scene
window.cancelAnimationFrame = clearTimeout;
const gl = WebGL2RenderingContext.prototype;
for (const name of ["clear", "drawElements", "drawElementsInstanced", "drawArraysInstanced"]) {
  const real = gl[name];
  gl[name] = function (...values) { if (window.drawing) real.apply(this, values); };
}
"""
_DRAW_AND_FREEZE = """() => new Promise((done) => {
  window.drawing = true;
  window.__viserMutable.requestRender();
  requestAnimationFrame(() => requestAnimationFrame(() => done(window.frozen = true)));
})"""
_WHERE = """(name) => {
  const {nodeRefFromName, camera, canvas} = window.__viserMutable;
  const box = canvas.getBoundingClientRect();
  if (!nodeRefFromName[name]) return null;
  const {x, y} = nodeRefFromName[name].getWorldPosition(camera.position.clone()).project(camera);
  return [box.left + box.width * (1 + x) / 2, box.top + box.height * (1 - y) / 2];
}"""


@contextlib.contextmanager
def chromium():
    """Yield a headless browser."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def address(process):
    """Wait for the address that a process prints."""
    process.says("The page is at ")
    return wait_for(lambda: re.search(r"(http://\S+)\s", process.output))[1]


def pin(process):
    """Wait for the PIN that a process prints."""
    return wait_for(lambda: re.search(r"PIN .* (\d{6})", process.output))[1]


def visit(browser, url, device, **options):
    """Open the page in a browser profile of its own, and wait for the rig's plots."""
    context = browser.new_context(**device, **options)
    context.set_default_timeout(60_000)
    context.add_init_script(_SPARE_THE_CPU)
    page = context.new_page()
    page.goto(url)
    page.add_style_tag(content=".mantine-Notifications-root { display: none }")  # "no GPU"
    page.add_style_tag(content="canvas { opacity: 1 !important }")  # it fades in by frames
    page.get_by_text("Plots", exact=True).first.wait_for()
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def buttons(page):
    """Return the labels of the server's buttons. viser's own have no id, and can linger unseen."""
    return page.locator(".mantine-Button-root[id]").all_inner_texts()


def fill(field, text):
    """Type, and let viser send it: of what it is given within 50 ms, it sends only the last."""
    field.fill(text)
    field.page.evaluate("new Promise((done) => setTimeout(done, 120))")


def box(locator):
    """Return an element's box, once it has stopped moving."""
    locator.element_handle().wait_for_element_state("stable")
    return locator.bounding_box()


def centre(locator):
    found = box(locator)
    return found["x"] + found["width"] / 2, found["y"] + found["height"] / 2


def where(page, name):
    """Return where a node of the scene is on the screen, once it has come to rest."""
    seen = []

    def at_rest():
        page.wait_for_timeout(150)
        seen.append(page.evaluate(_WHERE, name))
        return len(seen) > 2 and all(seen[-3:]) and math.dist(seen[-1], seen[-3]) < 1

    wait_for(at_rest)
    return seen[-1]


def picture(page):
    """Draw the scene, and return a screenshot as a PIL image."""
    page.evaluate(_DRAW_AND_FREEZE)
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    page.evaluate("window.drawing = window.frozen = false")
    return image


class Finger:
    """Touches a page as a finger does, which playwright can only tap."""

    def __init__(self, page):
        self._session = page.context.new_cdp_session(page)

    def down(self, x, y):
        self._send("touchStart", {"x": x, "y": y})

    def move(self, x, y):
        self._send("touchMove", {"x": x, "y": y})

    def up(self):
        self._send("touchEnd")

    def _send(self, kind, *points):
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
