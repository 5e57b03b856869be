"""Describe what polestep offers to programs: command options and the ROS graph.

`test/data/release-9417e03/interface.json` holds these descriptions for that release.
"""

import contextlib
import io
import re

from polestep.cli import main

_EVERY_NODE_HAS = re.compile(
    r"/(rosout|parameter_events|\w+_parameters\w*|get_parameter_types|get_type_description)$"
)


def command_help(command):
    """Return what `polestep COMMAND --help` prints."""
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
    return output.getvalue()


def node_interface(ros, node):
    """Return the topics that a running node publishes and subscribes to, with their types."""
    with contextlib.suppress(RuntimeError):  # until the node is discovered
        return {
            "publishes": _named(ros.node.get_publisher_names_and_types_by_node(node, "/")),
            "subscribes": _named(ros.node.get_subscriber_names_and_types_by_node(node, "/")),
        }
    return {"publishes": {}, "subscribes": {}}


def services(ros):
    """Return every service that some node serves, with its type."""
    served = []
    for node in ros.node.get_node_names_and_namespaces():
        with contextlib.suppress(RuntimeError):
            served += ros.node.get_service_names_and_types_by_node(*node)
    return _named(served)


def _named(names_and_types):
    return {name: types[0] for name, types in names_and_types if not _EVERY_NODE_HAS.search(name)}


def node_parameters(ros, node):
    """Return each parameter of a running node as [value, whether it may change live]."""
    from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters
    from rclpy.parameter import parameter_value_to_python

    names = ros.call(ListParameters, f"{node}/list_parameters").result.names
    names = [name for name in names if name != "start_type_description_service"]
    values = ros.call(GetParameters, f"{node}/get_parameters", names=names).values
    described = ros.call(DescribeParameters, f"{node}/describe_parameters", names=names).descriptors
    plain = [parameter_value_to_python(value) for value in values]
    plain = [list(value) if hasattr(value, "tolist") else value for value in plain]
    return {
        name: [value, not descriptor.read_only]
        for name, value, descriptor in zip(names, plain, described, strict=True)
    }
