"""Keep the biped's page open and in use for 20 minutes, and watch `web_view` and the tab."""

import itertools
import sys
import time
from collections.abc import Iterator

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from playwright.sync_api import Page

from _common import domain, held_memory, row, table
from support import browser as web
from support import wait_for

WARM_UP = 60  # s
_COUNT_LOSSES = """
window.losses = 0;
const headline = document.getElementById("headline");
new MutationObserver(() => { window.losses += headline.textContent === "No connection"; })
  .observe(headline, {childList: true});
"""


def use(page: Page, states: list[tuple[float, str]]) -> Iterator[float]:
    """Go round the controls for ever. Yield the seconds from each STOP to the bridge's report."""
    hand = web.Hand(page)
    for count in itertools.count():
        web.enter(page, "Depth", str(15 + count % 15))
        web.button(page, ("Sway", "Squat", "Foot", "March")[count % 4]).tap()
        page.wait_for_timeout(3000)
        web.button(page, "Stand").tap()
        web.drag(page, "/world/ball0", 0, -8)
        hand.down(*web.centre(web.button(page, "Forward")))
        page.wait_for_timeout(4000)
        stop = web.centre(web.button(page, "STOP"))
        states.clear()
        pressed = time.monotonic()
        hand.down(*stop, finger=1)
        stopped_times = wait_for(lambda: [when for when, state in states if state == "stopped"])
        yield stopped_times[0] - pressed
        hand.up(finger=1)
        hand.up()
        web.says(page, "Stopped")
        web.button(page, "Enable").tap()
        web.says(page, "Enabled")


def main(seconds: int) -> None:
    states: list[tuple[float, str]] = []

    def note(report: DiagnosticArray) -> None:
        for line in report.status:
            for pair in line.values:
                if pair.key == "state":
                    states.append((time.monotonic(), pair.value))

    with domain(lifetime=seconds + 300) as ros, web.chromium() as browser:
        demo = ros.demo("biped", "--set", "web_port=0")
        ros.node.create_subscription(DiagnosticArray, "/diagnostics", note, 50)
        page = web.visit(browser, web.address(demo), web.PHONE)
        errors: list[object] = []
        page.on("pageerror", lambda error: errors.append(error))
        web.says(page, "Enabled")
        server = psutil.Process(web.node_of(demo, "web_view"))
        session = page.context.new_cdp_session(page)
        rounds = use(page, states)

        def run_for(duration: float) -> tuple[list[float], float, float]:
            end = time.monotonic() + duration
            delays = list(itertools.takewhile(lambda _: time.monotonic() < end, rounds))
            session.send("HeapProfiler.collectGarbage")
            tab_memory = session.send("Runtime.getHeapUsage")["usedSize"] / 1e6
            return delays, held_memory(server), tab_memory

        _, *before = run_for(WARM_UP)
        page.evaluate(_COUNT_LOSSES)
        server.cpu_percent()
        delays, *after = run_for(seconds)
        cpu = server.cpu_percent()
        losses = page.evaluate("window.losses")
        failures = len(errors) + demo.output.count("Traceback")

    table(f"The page in use for {seconds // 60} min", "")
    row("Rounds of typing, a motion, a drag, a walk, STOP and Enable", len(delays))
    row("Errors in the tab or in `web_view`; lost connections", f"{failures}; {losses}")
    median = 1000 * np.median(delays)
    worst = 1000 * max(delays)
    row(
        "From touching STOP to the bridge's report", f"median {median:.0f} ms, worst {worst:.0f} ms"
    )
    for name, start, end in zip(("`web_view`", "the tab"), before, after, strict=True):
        row(f"Heap of {name}", f"{start:.1f} MB, then {end:.1f} MB")
    row("CPU of `web_view`", f"{cpu:.0f} % of a core")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1200)
