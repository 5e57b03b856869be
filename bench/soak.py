"""Run three rigs side by side for 20 minutes, and watch each node's memory and rate."""

import sys
import time
from collections import defaultdict

import numpy as np
import psutil
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, Vector3
from visualization_msgs.msg import MarkerArray

from _common import domain, held_memory, row, table

WARM_UP = 60  # s


def main(seconds: int) -> None:
    rates, memory = defaultdict(list), defaultdict(list)

    def note(report: DiagnosticArray) -> None:
        for line in report.status:
            rates[line.name] += [float(pair.value) for pair in line.values if pair.key == "rate"]

    with domain(lifetime=seconds + 300) as ros:
        demos = {}
        for rig in ("cartpole", "arm", "biped"):
            physics = ["--physics"] if rig == "biped" else []
            demos[rig] = ros.demo(rig, "--headless", "--namespace", rig, *physics)
            ros.node.create_subscription(MarkerArray, f"{rig}/markers", lambda _: None, 1, raw=True)
        walk = ros.publisher(Twist, "biped/cmd_vel")
        ros.node.create_timer(0.1, lambda: walk.publish(Twist(linear=Vector3(x=0.08))))
        time.sleep(WARM_UP)
        ros.node.create_subscription(DiagnosticArray, "/diagnostics", note, 50)
        for _ in range(seconds // 10):
            time.sleep(10)
            for rig, demo in demos.items():
                for child in psutil.Process(demo.pid).children():
                    memory[f"{rig}/{child.cmdline()[3]}"].append(held_memory(child))
        endings = {rig: demo.output.splitlines()[-1] for rig, demo in demos.items()}

    table("Node", "Heap at the start", f"After {seconds // 60} min", "Mean rate", "Slowest second")
    for name, sizes in memory.items():
        hz = [f"{pick(rates[name]):.1f} Hz" if rates[name] else "" for pick in (np.mean, min)]
        row(f"`{name}`", f"{sizes[0]:.1f} MB", f"{sizes[-1]:.1f} MB", *hz)
    print("", *(f"{rig}: {line}" for rig, line in endings.items()), sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1200)
