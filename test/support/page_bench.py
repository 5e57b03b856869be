"""The page's view of a rig with no server, no browser and no clock."""

from polestep.page.shown_rig import ShownRig
from polestep.rig.config.loader import config_from_text, load_config
from polestep.rig.panel.commands import answered
from polestep.rig.panel.common_controls import panel_of
from polestep.rig.panel.controls import WalkButton
from polestep.rig.panel.live_state import OK, Live


class Bench:
    """A shown rig whose link only notes the commands. `answer` makes each one's answer."""

    def __init__(self, rig, *overrides, params=None):
        config = config_from_text(load_config(rig, params, overrides).text())  # as the page has it
        self.live, self.sent, self.now, self.answer = Live(), [], 100.0, answered
        self.live.parameters.update({node: config.parameters(node) for node in config.rig.nodes})
        self.shown = ShownRig(config.rig, panel_of(config), self.live, self, replay=False)
        self.wait(0)

    def send(self, command):
        if answer := self.answer():
            self.sent.append(command)
        return answer

    def hear(self, node, level=OK, message="running", **values):
        self.live.hear(node, level, message, {k: str(v) for k, v in values.items()}, self.now)
        self.wait(0)

    def wait(self, seconds):
        self.now += seconds
        self.shown.set_time(self.now)
        self.shown.send_what_is_due()

    def use(self, label, value=None):
        control = next(c for c in self.shown.panel.controls if c.label == label)
        if isinstance(control, WalkButton):
            self.shown.walk(control)
        else:
            self.shown.operate(control, value, check=lambda: None, done=lambda: None)
        self.wait(0)

    def labels(self, **state):
        """Return the labels of the controls whose state has these values."""
        pairs = zip(self.shown.panel.controls, self.shown.control_states(), strict=True)
        return [c.label for c, s in pairs if all(bool(s.get(k)) == v for k, v in state.items())]

    @property
    def words(self):
        state = self.shown.state()
        return state["headline"]["title"], state["note"]["text"]

    @property
    def refusals(self):
        return self.shown.state()["refusals"]
