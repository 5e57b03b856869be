"""Name the mistakes in a ROS graph that would otherwise pass in silence."""

from collections.abc import Mapping

from rclpy.node import Node


def other_types(node: Node, subscribed: Mapping[str, str]) -> dict[str, str]:
    """Return a warning for each topic that has a publisher of a type that the node cannot hear.

    `subscribed` gives the type that it listens for on each topic.
    """
    warnings = {}
    for topic, ours in subscribed.items():
        for publisher in node.get_publishers_info_by_topic(node.resolve_topic_name(topic)):
            if publisher.topic_type != ours:
                warnings[topic] = (
                    f"{publisher.node_name} publishes {topic} as {publisher.topic_type}, "
                    f"which is not heard here. Send {ours}"
                )
    return warnings


def clock_problem(node: Node) -> str:
    """Say what is wrong with /clock, if the node is on simulated time."""
    if not node.get_parameter("use_sim_time").value:
        return ""
    publishers = node.count_publishers("/clock")
    if publishers == 0:
        return (
            "use_sim_time is true, but nobody publishes /clock, so ROS time stands still. "
            "Set use_sim_time to false, or publish_clock to true on one simulated plant."
        )
    if publishers > 1:
        return f"{publishers} nodes publish /clock. Set publish_clock to false on all but one."
    return ""
