"""The long walks in MuJoCo, on ideal servos. All but the last run on simulated time."""

import math
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from geometry_msgs.msg import Twist, Vector3
from nav_msgs.msg import Odometry

from _common import domain, row, table
from polestep.biped.settings import BUILT_IN_MOTIONS
from polestep.kondo.motions.library import MotionRequest
from support import wait_for
from support.biped import IDEAL_SERVOS, BipedUnderTest, varied_robot, wander

GOOD = "within 10 %, tilt under 5°, odometry within 15 %"
SETTLE = 2.5  # s to come to a stand


def ideal_robot(*overrides: str) -> BipedUnderTest:
    return BipedUnderTest(*IDEAL_SERVOS, *overrides)


def outcome(walk: BipedUnderTest) -> str:
    return "falls" if walk.fell else f"tilt {walk.worst_tilt:.1f}°"


def heading(walk: BipedUnderTest) -> float:
    return abs(math.degrees(walk.heading))


def both_ways(name: str, run: Callable[[str], str], target: str) -> None:
    row(name, run("use_imu=true"), run("use_imu=false"), target)


def steady(velocity: tuple[float, float], target: str, *overrides: str) -> None:
    """Walk for 60 s and stop. The speed is the progress along the commanded direction."""

    def run(imu: str) -> str:
        walk = ideal_robot(imu, *overrides).run(60, velocity).run(SETTLE, (0, 0))
        if walk.fell:
            return outcome(walk)
        place = walk.physics.position[:2]
        error = math.dist(place, walk.odometer.position[:2]) / math.hypot(*place)
        speed = place @ velocity / math.hypot(*velocity) / 60
        return (
            f"{speed:.3f} m/s, {outcome(walk)}, turned {heading(walk):.0f}°, odometry {error:.1%}"
        )

    both_ways(
        " ".join([f"60 s at ({velocity[0]:g}, {velocity[1]:g}) m/s", *overrides]), run, target
    )


def varied(imu: str) -> str:
    up = 0
    turns = []
    for seed in range(100):
        walk = varied_robot(seed, imu, realistic=False).run(10, (0.08, 0))
        up += not walk.fell
        turns.append(heading(walk))
    return f"{up} stay up, turned {np.median(turns):.0f}° (median)"


def every_motion(imu: str) -> str:
    walk = ideal_robot(imu)
    for motion in (*BUILT_IN_MOTIONS, *reversed(BUILT_IN_MOTIONS)):
        walk.play(motion)
        walk.run(12)
    return outcome(walk)


def interrupted(imu: str) -> str:
    """Hold the servos for a second, as a dead node would, once at each period of a stride."""
    walk = ideal_robot(imu)
    for tick in range(30):
        walk.run(2.5 + tick / 50, (0.1, 0)).hold(1.0)
    return outcome(walk.run(SETTLE))


def saved_motion(name: str, imu: str) -> str:
    robots = (varied_robot(seed, imu, realistic=False) for seed in range(30))
    falls = sum(r.play_saved(MotionRequest(name).load(r.settings.joints)).fell for r in robots)
    return f"{falls} fall"


def through_the_nodes() -> None:
    """Walk on wall time, through five processes, DDS and the pty, on realistic servos."""
    with domain() as ros:
        ros.demo("biped", "--physics", "--headless")
        truth = ros.listen(Odometry, "ground_truth")
        odom = ros.listen(Odometry, "odom")
        cmd_vel = ros.publisher(Twist, "cmd_vel")
        ros.status("biped_motion", "checking the IMU")
        ros.status("biped_motion", "stand")
        end = time.monotonic() + 60
        forward = Twist(linear=Vector3(x=0.1))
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
    name = "60 s at (0.1, 0) m/s, as processes, on realistic servos"
    row(name, f"{result}, odometry {error:.1%}", "", "")


def main() -> None:
    table("Run", "With the IMU", "Without", "Target")
    for velocity in [(0.1, 0.0), (-0.1, 0.0), (0.0, 0.05)]:
        steady(velocity, GOOD)
    steady((0.15, 0.0), "toward 0.15 m/s")
    steady((-0.15, 0.0), "")
    steady((0.2, 0.0), "", "gait.max_speed=0.2")
    steady((0.1, 0.0), "falls without", "gait.sway=0")
    both_ways("100 varied robots, 10 s at 0.08 m/s", varied, "95 stay up")
    both_ways(
        "5 minutes of random cmd_vel and stops",
        lambda imu: outcome(wander(ideal_robot(imu), 300, seed=1)),
        "stays up",
    )
    both_ways("Every motion for 12 s, in turn and back", every_motion, "stays up")
    for name in ("bow", "kick"):
        both_ways(f"`{name}` on 30 varied robots", partial(saved_motion, name), "none falls")
    both_ways("30 holds of 1 s in mid-walk", interrupted, "")
    through_the_nodes()


if __name__ == "__main__":
    main()
