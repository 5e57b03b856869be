"""Two machines, as two network namespaces that are joined to each other and to nothing else."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from support import NO_PROGRAM, wait_for

# DDS may use the whole of these private networks, and must not bypass them through shared memory.
OPEN = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    "ROS_LOCALHOST_ONLY": "",
    "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4",
}
TAP = """
import json, rclpy
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node("tap")
show = lambda m: print(json.dumps([list(m.position), list(m.effort)]), flush=True)
node.create_subscription(JointState, "joint_states", show, 100)
rclpy.spin(node)
"""


def why_not():
    """Return why namespaces cannot be made here, or an empty string."""
    if all(map(shutil.which, ("ip", "nft", "nsenter", "unshare"))) and not subprocess.call(
        ["unshare", "--net", "true"], stderr=subprocess.DEVNULL
    ):
        return ""
    return f"{NO_PROGRAM} iproute2 and nftables, and root to make network namespaces"


class TwoHosts:
    """Host 0 is the robot and host 1 the laptop. Each lives as long as a process holds it."""

    def __init__(self, ros):
        self.ros = ros

    def __enter__(self):
        self._holders = [self.ros.run("unshare", "--net", "sleep", "inf") for _ in range(2)]
        for holder in self._holders:
            link = Path(f"/proc/{holder.pid}/ns/net")
            wait_for(lambda link=link: link.readlink() != Path("/proc/self/ns/net").readlink())
        self._do(0, f"ip link add lan type veth peer name lan netns {self._holders[1].pid}")
        for host in (0, 1):
            self._do(host, f"ip address add 192.0.2.{host + 1}/24 dev lan")
            self._do(host, "ip link set lan up")
            self._do(host, "ip link set lo up")
            self._do(host, "ip route add 224.0.0.0/4 dev lan")
        return self

    def __exit__(self, *_):
        for holder in self._holders:
            holder.end()

    def start(self, host, executable, *parameters, env=None):
        options = [word for parameter in parameters for word in ("-p", parameter)]
        return self.python(host, env, "-m", "polestep.nodes", executable, "--ros-args", *options)

    def run(self, host, env, *command):
        return self.ros.run(*self._inside(host), *command, env=OPEN | (env or {}))

    def python(self, host, env, *arguments):
        return self.run(host, env, sys.executable, *arguments)

    def tap(self, host, env=None):
        """Return a function that gives the (positions, efforts) heard on a host so far."""
        process = self.python(host, env, "-c", TAP)
        return lambda: [json.loads(x) for x in process.output.split("\n")[:-1] if x[:2] == "[["]

    def lose(self, percent):
        """Drop this share of the packets in each direction."""
        rule = f"iifname lan ip protocol udp numgen random mod 100 <= {percent - 1} drop"
        chain = f"chain input {{ type filter hook input priority 0; {rule}; }}"
        for host in (0, 1):
            self._do(host, f"nft flush ruleset; table ip loss {{ {chain}; }}")

    def _inside(self, host):
        return ["nsenter", f"--net=/proc/{self._holders[host].pid}/ns/net"]

    def _do(self, host, command):
        subprocess.run([*self._inside(host), *command.split()], check=True)
