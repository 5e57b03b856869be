"""Describe what polestep offers to programs: Python names, command options and the ROS graph.

`test/data/release-9417e03/interface.json` holds these descriptions for that release.
"""

import contextlib
import dataclasses
import importlib
import inspect
import io
import re

from polestep.cli import main

PACKAGES = ("arm", "biped", "cartpole", "kondo.emulator", "numerics")
_EVERY_NODE_HAS = re.compile(
    r"/(rosout|parameter_events|\w+_parameters\w*|get_parameter_types|get_type_description)$"
)


def python_names():
    """Return the arguments of each public function, class and method, by dotted name."""
    found = {}
    for package in PACKAGES:
        module = importlib.import_module(f"polestep.{package}")
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{package}.{name}"] = _arguments(thing)
            for member in _members(thing):
                found[f"{package}.{name}.{member}"] = _arguments(getattr(thing, member, None))
    return found


def _members(thing):
    if not inspect.isclass(thing):
        return []
    ours = [base for base in thing.__mro__ if base.__module__.startswith("polestep")]
    names = {name for base in ours for name in vars(base)}
    if dataclasses.is_dataclass(thing):
        names |= {field.name for field in dataclasses.fields(thing)}
    return sorted(name for name in names if not name.startswith("_"))


def _arguments(thing):
    """Return [name, kind, default] for each argument. A required one has the default None."""
    if not (inspect.isfunction(thing) or inspect.isclass(thing)):
        return []
    function = thing.__init__ if inspect.isclass(thing) else thing
    if not inspect.isfunction(function) or function.__module__ in ("enum", "typing"):
        return []
    return [
        [argument.name, argument.kind.name, _default(argument)]
        for argument in inspect.signature(function).parameters.values()
    ]


def _default(argument):
    if argument.default is argument.empty:
        return None
    return "a function" if callable(argument.default) else repr(argument.default)


def command_help(command):
    """Return what `polestep COMMAND --help` prints."""
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
        main([*command.split(), "--help"])
    return output.getvalue()


def command_words(command):
    """Return a command's flags, and the choices that its help lists in braces."""
    text = command_help(command)
    headings = "\n".join(re.findall(r"^  ([-{]\S*(?: \S+)*)", text, re.MULTILINE))
    flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", headings)
    choices = [word for group in re.findall(r"\{(.*?)\}", headings) for word in group.split(",")]
    return sorted({*flags, *choices})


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
