"""Publishes a run's parameters, and its URDF where robot_state_publisher does not.

It also warns when the rig is on simulated time and /clock has no publisher, or several.
"""

from dataclasses import dataclass

from std_msgs.msg import String

from polestep.rig.config.loader import config_from_text
from polestep.rig.config.urdf import build_urdf
from polestep.ros.command_line import named_rig
from polestep.ros.diagnostics import WARN, Status
from polestep.ros.graph_checks import clock_problem
from polestep.ros.node import LATCHED, RigNode
from polestep.ros.process import run
from polestep.settings.fields import Settings, setting

_CLOCK_PATIENCE = 5.0  # s, in which a plant that starts with this node has been discovered


@dataclass(frozen=True, kw_only=True)
class InfoSettings(Settings):
    """Filled in by the launch files and by `polestep demo`."""

    rig_config: str = setting("", "The text of the run's resolved parameter file")
    describe: bool = setting(True, "Also publish robot_description")


class RigInfo(RigNode[InfoSettings]):
    """Both topics are latched, so a late subscriber or recorder still gets them."""

    def __init__(self) -> None:
        super().__init__("rig_info", InfoSettings)
        config = config_from_text(self.settings.rig_config, named_rig(), is_trusted=True)
        texts = {"rig_config": self.settings.rig_config}
        if self.settings.describe:
            texts["robot_description"] = build_urdf(config)
        for topic, text in texts.items():
            self.create_publisher(String, topic, LATCHED).publish(String(data=text))
        self._clock_problem = ""
        self.every(_CLOCK_PATIENCE, self._check_clock)

    def diagnose(self) -> Status:
        """Repeat what is wrong with /clock, if anything."""
        return Status(WARN, self._clock_problem) if self._clock_problem else Status()

    def _check_clock(self) -> None:
        problem = clock_problem(self)
        if problem and problem != self._clock_problem:
            self.get_logger().warning(problem)
        self._clock_problem = problem


def main() -> None:
    """Run the node."""
    run(RigInfo)
