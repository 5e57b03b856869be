"""Run the real `ros2 launch`, and look at what it has started."""

from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from tf2_msgs.msg import TFMessage

from support import wait_for


def launch(ros, *arguments):
    return ros.run("ros2", "launch", *arguments, name="launch", cwd=ros.folder)


def parameter(ros, node, name):
    """Wait until a node has a parameter, and return its value."""

    def values():
        return [v for v in ros.call(GetParameters, service, names=[name]).values if v.type]

    service = f"{node}/get_parameters"
    value = parameter_value_to_python(wait_for(values)[0])
    return list(value) if hasattr(value, "tolist") else value


class Frames:
    """The moving frames on /tf."""

    def __init__(self, ros):
        self._messages = ros.listen(TFMessage, "/tf")

    def names(self):
        return {t.child_frame_id for message in list(self._messages) for t in message.transforms}

    def await_exactly(self, link, prefixes):
        """Wait until a link is there under each prefix, and check that it is under no other."""
        wanted = {f"{prefix}/{link}".lstrip("/") for prefix in prefixes}
        wait_for(lambda: wanted <= self.names())
        assert {name for name in self.names() if name.endswith(link)} == wanted
