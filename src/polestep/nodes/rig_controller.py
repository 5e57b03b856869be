"""The controller of a user's rig: `joint_states` in, `joint_commands` out."""

from typing import cast

from polestep.control.feedback import Feedback
from polestep.control.settings import FeedbackSettings
from polestep.rig.definition import Rig
from polestep.ros.command_line import required_rig
from polestep.ros.controller import ControllerHealth
from polestep.ros.controller_file import ControllerFile
from polestep.ros.diagnostics import Status
from polestep.ros.joint_channel import JointChannel
from polestep.ros.node import RigNode
from polestep.ros.process import run
from polestep.settings.keys import specs
from polestep.simulation.sensor import Reading


class RigController(RigNode[FeedbackSettings]):
    """Takes its name, its parameters and its control law from the rig."""

    def __init__(self, rig: Rig) -> None:
        schema = cast(type[FeedbackSettings], rig.nodes[rig.controller])
        super().__init__(rig.controller, schema, rig)
        assert rig.make_controller
        self._make_controller = rig.make_controller
        live_keys = [key for key, spec in specs(self.settings).items() if spec.live]
        self._file = ControllerFile.if_named(self, rig.make_target(self.settings), live_keys)
        controller = self._make_controller(self.settings) if self._file is None else self._file
        self._feedback = Feedback(controller, self.settings)
        self._health = ControllerHealth(self.diagnostics, self._feedback, self.settings.rate)

        self._joints = JointChannel(self, publishes="joint_commands")
        self._joints.subscribe_to_states("joint_states", self._on_state)

    def reconfigure(self, settings: FeedbackSettings) -> None:
        """Make the controller anew with the changed parameters."""
        if self._file:
            self._file.refuse_changes(settings)
        else:
            self._feedback.replace_controller(self._make_controller(settings))

    def diagnose(self) -> Status:
        """Say whether states come."""
        status = self._file.status({}) if self._file else Status()
        return self._health.status(status)

    def _on_state(self, stamp: int, reading: Reading) -> None:
        time = stamp if stamp else self.now()  # a state may come with no stamp
        efforts = self._feedback.answer(time, reading)
        self._joints.publish_command(stamp, efforts)
        self._health.note_answer()


def main() -> None:
    """Run the node for the rig that the first argument names."""
    run(lambda: RigController(required_rig()))
