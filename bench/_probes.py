"""Small processes that bench/nodes.py measures with. The first argument names one."""

import json
import statistics
import sys
import time

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from polestep.ros.rclpy_internals import fastest_executor

JOINTS = {"cartpole": ["cart", "pole"], "arm": ["shoulder", "elbow"]}


def echo(namespace: str) -> None:
    """The peer: the least that a controller can do, on rclpy's default executor."""
    node = rclpy.create_node("echo", namespace=namespace)
    publisher = node.create_publisher(JointState, "joint_commands", 10)

    def answer(state: JointState) -> None:
        publisher.publish(JointState(header=state.header, name=["cart"], effort=[0.0]))

    node.create_subscription(JointState, "joint_states", answer, qos_profile_sensor_data)
    rclpy.spin(node)


def source(namespace: str) -> None:
    """Its partner: the least that a plant can do."""
    node, state = rclpy.create_node("source", namespace=namespace), JointState(name=["cart"])
    publisher = node.create_publisher(JointState, "joint_states", 10)
    node.create_subscription(JointState, "joint_commands", lambda _: None, qos_profile_sensor_data)
    node.create_timer(0.005, lambda: publisher.publish(state))
    rclpy.spin(node)


def round_trip(rig: str) -> list[float]:
    """Send states to both controllers in turn, and return the median time to each one's answer."""
    node, executor = rclpy.create_node("driver"), fastest_executor()
    executor.add_node(node)
    answers: list[float] = []
    publishers, times = [], ([], [])
    for name in ("ours", "peer"):
        publishers.append(node.create_publisher(JointState, f"{name}/joint_states", 10))
        node.create_subscription(
            JointState, f"{name}/joint_commands", lambda _: answers.append(time.perf_counter()), 10
        )
    state = JointState(
        name=JOINTS[rig], position=[0.1, 0.05], velocity=[0.0, 0.0], effort=[0.0, 0.0]
    )
    step = 200
    while min(map(len, times)) < 6000:
        for publisher, taken in zip(publishers, times, strict=True):
            for _ in range(200):
                step += 1
                state.header.stamp.sec, state.header.stamp.nanosec = divmod(step * 5_000_000, 10**9)
                answers.clear()
                sent = time.perf_counter()
                publisher.publish(state)
                executor.spin_once(timeout_sec=0.05)
                taken += [answer - sent for answer in answers]
    return [statistics.median(taken[1000:]) for taken in times]


def arrivals(count: str) -> list[float]:
    """Return the times at which states arrive."""
    node, executor, times = rclpy.create_node("listener"), fastest_executor(), []
    executor.add_node(node)
    node.create_subscription(
        JointState, "joint_states", lambda _: times.append(time.monotonic()), 10
    )
    while len(times) < int(count) + 500:
        executor.spin_once(timeout_sec=1)
    return times[500:]


def first_stop(service: str) -> float:
    """Return the seconds from a new node to the answer of its first call."""
    started, node = time.monotonic(), rclpy.create_node("client")
    client = node.create_client(Trigger, service)
    while not client.service_is_ready():
        time.sleep(0.005)
    rclpy.spin_until_future_complete(node, client.call_async(Trigger.Request()))
    seconds = time.monotonic() - started
    node.destroy_node()
    rclpy.shutdown()
    return seconds


if __name__ == "__main__":
    rclpy.init(args=[])
    print(json.dumps(globals()[sys.argv[1]](sys.argv[2])))
