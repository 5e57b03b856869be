"""The long walks in MuJoCo. All but the last run on simulated time, whatever the CPU does."""

import math
import time

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry

from _common import domain, row, table
from polestep.biped.odometry import yaw_pitch_roll
from polestep.biped.offline import OfflineBiped, varied_robot, wander
from polestep.player.library import BUILT_IN, MotionRequest
from support import wait_for

GOOD = "within 10 %, tilt under 5°, odometry within 15 %"
SETTLE = 2.5  # s to come to a stand


def outcome(walk: OfflineBiped) -> str:
    return f"falls at {walk.now - 1:.1f} s" if walk.fell else f"tilt {walk.worst_tilt:.1f}°"


def heading(walk: OfflineBiped) -> float:
    return abs(math.degrees(yaw_pitch_roll(walk.physics.rotation)[0]))


def steady(velocity: tuple[float, float], target: str, *overrides: str) -> None:
    """Walk for 60 s and stop. The speed is the progress along the commanded direction."""
    walk, speed = (
        OfflineBiped(*overrides).run(60, velocity).run(SETTLE, (0, 0)),
        math.hypot(*velocity),
    )
    result = outcome(walk)
    if not walk.fell:
        place = walk.physics.position[:2]
        error = math.dist(place, walk.odometer.position[:2]) / math.hypot(*place)
        progress = f"{place @ velocity / speed / 60:.3f} m/s"
        result = f"{progress}, {result}, turned {heading(walk):.0f}°, odometry {error:.1%} off"
    row(" ".join([f"60 s at ({velocity[0]:g}, {velocity[1]:g}) m/s", *overrides]), result, target)


def varied() -> None:
    up, turns = 0, []
    for seed in range(100):
        walk = varied_robot(seed).run(10, (0.08, 0))
        up += not walk.fell
        turns.append(heading(walk))
    result = f"{up} stay up, turned {np.median(turns):.0f}° (median)"
    row("100 varied robots, 10 s at 0.08 m/s", result, "95 stay up")


def interrupted() -> None:
    """Hold the servos for a second, as a dead node would, once at each period of a stride."""
    walk, holds = OfflineBiped(), 30
    for tick in range(holds):
        walk.run(2.5 + tick / 50, (0.1, 0)).hold(1.0)
    row(f"{holds} holds of 1 s in mid-walk", outcome(walk.run(SETTLE)), "")


def through_the_nodes() -> None:
    """Walk on wall time, through five processes, DDS and the pty."""
    with domain() as ros:
        ros.demo("biped", "--physics", "--headless")
        truth, odom = ros.listen(Odometry, "ground_truth"), ros.listen(Odometry, "odom")
        cmd_vel = ros.publisher(Twist, "cmd_vel")
        ros.status("krs3301_bridge", "following")
        end, forward = time.monotonic() + 60, Twist(linear=Vector3(x=0.1))
        wait_for(lambda: time.monotonic() > end, 70, meanwhile=lambda: cmd_vel.publish(forward))
        cmd_vel.publish(Twist())
        time.sleep(SETTLE)
    poses = [message.pose.pose for message in truth]
    path = [(pose.position.x, pose.position.y) for pose in (*poses[::150], poses[-1])]
    walked = sum(map(math.dist, path, path[1:]))
    turns = np.array([(p.orientation.x, p.orientation.y, p.orientation.z) for p in poses])
    tilt = np.degrees(2 * np.arcsin(np.hypot(turns[:, 0], turns[:, 1]).max()))
    turned = np.degrees(2 * np.arcsin(abs(turns[-1, 2])))
    error = abs(odom[-1].pose.pose.position.x / walked - 1)
    result = f"{walked / 60:.3f} m/s, tilt {tilt:.1f}°, turned {turned:.0f}°"
    row("60 s at (0.1, 0) m/s, as processes", f"{result}, odometry {error:.1%} off", GOOD)


def saved_motions() -> None:
    for name in ("bow", "kick"):
        robots = map(varied_robot, range(30))
        falls = sum(r.play_saved(MotionRequest(name).load(r.settings.joints)).fell for r in robots)
        row(f"`{name}` on 30 varied robots", f"{falls} fall", "none falls")


def main() -> None:
    table("Run", "Result", "Target")
    for velocity in [(0.1, 0.0), (-0.1, 0.0), (0.0, 0.05)]:
        steady(velocity, GOOD)
    steady((0.15, 0.0), "toward 0.15 m/s")
    steady((-0.15, 0.0), "")
    for speed in (0.2, 0.25):
        steady((speed, 0.0), "", f"gait.max_speed={speed}")
    steady((0.1, 0.0), "falls", "gait.sway=0")
    varied()
    row(
        "5 minutes of random cmd_vel and stops",
        outcome(wander(OfflineBiped(), 300, seed=1)),
        "stays up",
    )
    walk = OfflineBiped()
    for motion in (*BUILT_IN, *reversed(BUILT_IN)):
        walk.play(motion)
        walk.run(12)
    row("Every motion for 12 s, in turn and back", outcome(walk), "stays up")
    saved_motions()
    interrupted()
    through_the_nodes()


if __name__ == "__main__":
    main()
