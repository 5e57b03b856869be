"""The page's view of a rig with no server, no browser and no clock."""

import functools

from polestep.page.shown_rig import ShownRig
from polestep.rig.config.loader import config_from_text, load_config
from polestep.rig.panel.commands import answered
from polestep.rig.panel.common_controls import panel_of
from polestep.rig.panel.controls import WalkButton
from polestep.rig.panel.live_state import OK, LiveState


def load(rig, *overrides, params=None):
    """Return a rig's Config, as the page gets it from `rig_config`, and its Panel."""
    config = config_from_text(load_config(rig, params, overrides).text())
    return config, panel_of(config)


# The biped's panel takes half a second, since it runs the preflight. Neither result is changed.
load_once = functools.cache(load)


class Bench:
    """A shown rig whose link only notes the commands. `answer` makes each one's answer."""

    def __init__(self, rig, *overrides, params=None):
        if params is None:
            config, panel = load_once(rig, *overrides)
        else:  # such a test has saved motions of its own
            config, panel = load(rig, *overrides, params=params)
        self.live = LiveState()
        self.sent = []
        self.now = 100.0
        self.answer = answered
        for node in config.rig.nodes:
            self.live.parameters[node] = config.parameters(node)
        self.shown = ShownRig(config.rig, panel, self.live, self, is_replay=False)
        self.wait(0)

    def send(self, command):
        answer = self.answer()
        if answer is not None:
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
        labels = []
        controls = self.shown.panel.controls
        for control, shown in zip(controls, self.shown.control_states(), strict=True):
            if all(bool(shown.get(key)) == value for key, value in state.items()):
                labels.append(control.label)
        return labels

    @property
    def words(self):
        state = self.shown.state()
        return state["headline"]["title"], state["note"]["text"]

    @property
    def refusals(self):
        return self.shown.state()["refusals"]
