"""Drive the page in the Chromium that is on PATH."""

import contextlib
import io
import math
import re
import shutil

import psutil
from PIL import Image
from playwright.sync_api import sync_playwright

from support import wait_for

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DESKTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 664}, "is_mobile": True, "has_touch": True}
_FLAGS = [
    "--enable-unsafe-swiftshader",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*",  # the page must work offline
]
# With no GPU, drawing takes every core and starves the page's timers. So only `picture` draws.
_SPARE_THE_CPU = """
window.requestAnimationFrame = (draw) =>
  setTimeout(() => window.frozen ? requestAnimationFrame(draw) : draw(performance.now()), 50);
if (window !== top) {  // or slow frames blur the scene
  try { history.replaceState(null, "", `?fixedDpr=${devicePixelRatio}`); } catch {}
}
window.cancelAnimationFrame = clearTimeout;
const gl = WebGL2RenderingContext.prototype;
for (const name of ["clear", "drawElements", "drawElementsInstanced", "drawArraysInstanced"]) {
  const real = gl[name];
  gl[name] = function (...values) { if (window.drawing) real.apply(this, values); };
}
"""
_VIEW = 'const frame = document.getElementById("scene"), view = frame.contentWindow;'
_DRAW_AND_FREEZE = f"""() => new Promise((done) => {{
  {_VIEW}
  view.drawing = true;
  view.__viserMutable.canvas.style.setProperty("opacity", 1, "important");  // it fades in by frames
  view.__viserMutable.requestRender();
  view.requestAnimationFrame(() => view.requestAnimationFrame(() => done(view.frozen = true)));
}})"""
WHERE = f"""(name) => {{
  {_VIEW}
  const {{nodeRefFromName, camera}} = view.__viserMutable ?? {{}};
  if (!(camera && nodeRefFromName[name]?.visible)) return null;
  const box = frame.getBoundingClientRect();
  const {{x, y}} = nodeRefFromName[name].getWorldPosition(camera.position.clone()).project(camera);
  return [box.left + box.width * (1 + x) / 2, box.top + box.height * (1 - y) / 2];
}}"""
# Of the highest rigid body, above the floor.
HEIGHT = f"""() => {{
  {_VIEW}
  const {{nodeRefFromName, camera}} = view.__viserMutable;
  const bodies = Object.entries(nodeRefFromName).filter(([name]) => name.endsWith("/body"));
  return Math.max(...bodies.map(([, body]) => body.getWorldPosition(camera.position.clone()).y));
}}"""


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


def node_of(demo, executable):
    """Return the process ID of one of a demo's nodes."""
    children = psutil.Process(demo.pid).children()
    return next(child.pid for child in children if executable in child.cmdline())


def visit(browser, url, device, scene=True, **options):
    """Open the page in a browser profile of its own, and wait for the rig's plots.

    A test that does not look at the `scene` saves the seconds that it takes to load.
    """
    context = browser.new_context(**device, **options)
    context.set_default_timeout(60_000)
    context.add_init_script(_SPARE_THE_CPU)
    if not scene:
        leave_out_the_scene(context)
    page = context.new_page()
    page.goto(url)
    page.locator("figure").first.wait_for()
    if scene:
        where(page, "/world")
    return page


def leave_out_the_scene(context):
    context.route("**/scene/**", lambda route: route.fulfill(body=""))


def bring_back_the_scene(context):
    """Let the 3-D view load the next time that the page gives it a new address."""
    context.unroute("**/scene/**")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def enter(page, name, text):
    """Replace a field's text key by key, and press Enter."""
    field(page, name).select_text()
    field(page, name).press_sequentially(text)
    page.keyboard.press("Enter")


def says(page, headline):
    """Wait for the state beside STOP."""
    page.locator("#headline").get_by_text(headline, exact=True).wait_for()


def notes(page, text):
    """Wait for a text in the line under the state."""
    page.locator("#note").get_by_text(text).wait_for()


def refuses(page, text):
    """Wait for a text among the refusals."""
    page.locator("#refusals").get_by_text(text).wait_for()


def centre(locator):
    locator.scroll_into_view_if_needed()
    found = locator.bounding_box()
    return found["x"] + found["width"] / 2, found["y"] + found["height"] / 2


def where(page, name):
    """Return where a node of the scene is on the screen, once it has come to rest."""
    seen = []

    def at_rest():
        page.wait_for_timeout(150)
        seen.append(page.evaluate(WHERE, name))
        return len(seen) > 2 and all(seen[-3:]) and math.dist(seen[-1], seen[-3]) < 1

    wait_for(at_rest)
    return seen[-1]


def picture(page):
    """Draw the scene, and return a screenshot as a PIL image."""
    page.evaluate(_DRAW_AND_FREEZE)
    image = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    page.evaluate(f"() => {{ {_VIEW} view.drawing = view.frozen = false; }}")
    return image


class Hand:
    """Touches a page with any number of fingers, where playwright can only tap with one."""

    def __init__(self, page):
        self._session = page.context.new_cdp_session(page)
        self._fingers = {}

    def down(self, x, y, finger=0):
        self._fingers[finger] = {"x": x, "y": y, "id": finger}
        self._send("touchStart", self._fingers.values())

    def move(self, x, y, finger=0):
        self._fingers[finger] = {"x": x, "y": y, "id": finger}
        self._send("touchMove", self._fingers.values())

    def up(self, finger=0):
        self._send("touchEnd", [self._fingers.pop(finger)])

    def _send(self, kind, points):
        self._session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [*points]})


def drag(page, name, right, down):
    """Drag a node of the scene with a finger, and return where it was let go."""
    x, y = where(page, name)
    hand = Hand(page)
    hand.down(x, y)
    for share in (0.25, 0.5, 0.75, 1):
        page.wait_for_timeout(100)
        hand.move(x + share * right, y + share * down)
    page.wait_for_timeout(100)
    hand.up()
    return x + right, y + down
