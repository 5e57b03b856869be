"""Show a recorded run on the browser page, with pause and a time slider. Needs no ROS."""

import argparse
import contextlib
import signal
import time

from polestep.bags.settings import PlayerSettings
from polestep.cli._options import add_bag_arguments
from polestep.rig.config.page_settings import WebSettings
from polestep.rig.registry import find_rig
from polestep.ros.startup.run_plan import require_page
from polestep.settings.fields import build
from polestep.settings.optional import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options of `polestep replay`."""
    add_bag_arguments(parser)
    parser.add_argument(
        "--speed", default=PlayerSettings.speed, help="seconds of the bag a second (default: 1)"
    )
    parser.add_argument(
        "--web-port", default=WebSettings.web_port, metavar="PORT", help="default: 8080"
    )
    parser.add_argument(
        "--lan", action="store_true", help="open the page to the local network, with a PIN"
    )


def run(args: argparse.Namespace) -> int:
    """Serve the page until Ctrl-C."""
    player = build(PlayerSettings, {"speed": args.speed})
    web = build(WebSettings, {"web_port": args.web_port, "lan": args.lan, "replay": True})
    require("A replay", "rosbags")
    lan_packages = ["qrcode"] if args.lan else []
    require_page(*lan_packages)
    from polestep.bags.reader import Bag
    from polestep.page.page import FRAME_RATE
    from polestep.page.replay import ReplayPage

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    own_rig = find_rig(args.rig) if args.rig else None
    with (
        Bag(args.bag, args.namespace, args.topic, own=own_rig) as bag,
        contextlib.closing(ReplayPage(bag, player, web)) as page,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(*bag.notes, "Ctrl-C ends the replay.", sep="\n", flush=True)
        while True:
            page.tick(time.monotonic())
            time.sleep(1 / FRAME_RATE)
    return 0
