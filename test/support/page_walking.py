"""Walk the biped from its page in a browser, and watch `cmd_vel`."""

import time

from geometry_msgs.msg import Twist

from support import wait_for
from support.browser import Hand, button, centre, says


def walking_speeds(ros):
    """Return a list that fills with the time and the forward speed of each `cmd_vel`."""
    speeds = []
    ros.node.create_subscription(
        Twist, "cmd_vel", lambda twist: speeds.append((time.monotonic(), twist.linear.x)), 100
    )
    return speeds


def hold_forward(page, speeds):
    hand = Hand(page)
    hand.down(*centre(button(page, "Forward")))
    speeds.clear()
    wait_for(lambda: sum(speed > 0 for _, speed in speeds) > 5 and speeds[-1][1] > 0)
    return hand


def wait_for_the_last_zero(speeds):
    wait_for(lambda: time.monotonic() - speeds[-1][0] > 0.3 and speeds[-1][1] == 0)


def enable(page):
    button(page, "Enable").tap()
    says(page, "Enabled")
