"""What the page says of a rig, and what its controls send, with time as an argument."""

import math
from concurrent.futures import Future

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polestep.config.loader import load_config
from polestep.errors import UserError
from polestep.kondo.states import DriverState
from polestep.page.command_queue import PATIENCE
from polestep.page.commands import CallService, Publish, SetParameter, answered
from polestep.page.common_controls import panel_of
from polestep.page.controls import read_number
from polestep.page.history import History
from polestep.page.live import ERROR, OK, WARN, Live
from polestep.page.shown_rig import ShownRig
from support import RIGS, polestep

STAND = Publish("motion", "stand")


class Bench:
    """A shown rig whose link only notes the commands. `answer` makes each one's answer."""

    def __init__(self, rig):
        config, self.live = load_config(rig), Live()
        self.sent, self.now, self.answer = [], 100.0, answered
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
        self.shown.operate(control, value, check=lambda: None, done=lambda: None)
        self.wait(0)

    @property
    def words(self):
        state = self.shown.state()
        return state["headline"]["title"], state["note"]["text"]


@pytest.fixture
def biped():
    bench = Bench("biped")
    bench.hear("krs3301_bridge", state="enabled")
    return bench


@pytest.mark.parametrize(
    ("typed", "number"),
    [("−0.35", -0.35), (" 1e-3 ", 0.001), ("0,5", 0.5), ("0,125", 0.125), ("+.5", 0.5), ("２", 2)],
)
def test_a_number_is_read_as_people_type_it(typed, number):
    assert read_number("R", typed) == number


@pytest.mark.parametrize("typed", ["", "-", "1e", "nan", "inf", "1e999", "1,000", "1,2,3", "3 mm"])
def test_what_is_no_number_or_could_be_two_is_refused(typed):
    with pytest.raises(UserError, match=r"^R: .* Type "):
        read_number("R", typed)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_any_number_survives_being_typed(number):
    assert read_number("R", repr(number)) == number


def test_each_state_of_the_servos_has_its_own_words(biped):
    titles = set()
    for state in DriverState:
        biped.hear("krs3301_bridge", state=state.value)
        titles.add(biped.words[0])
    biped.hear("biped_sim", ERROR, "The robot has fallen.", fallen=True)
    assert biped.words == ("Fallen", "Press Reset to stand it up.")
    assert len(titles - {"Waiting for the rig"}) == len(DriverState)


def test_an_error_goes_before_a_newer_warning_and_silence_before_both(biped):
    biped.hear("krs3301_bridge", ERROR, "fault: l_knee does not answer", state="fault")
    biped.wait(0.1)
    biped.hear("leg_ik", WARN, "running; out of reach", warning="out of reach")
    assert biped.words == ("Servo fault", "l_knee does not answer.")
    biped.hear("krs3301_bridge", state="enabled")
    assert biped.words == ("Enabled", "Out of reach.")
    biped.wait(1.6)
    assert biped.words[0] == "No connection"
    biped.wait(2)
    biped.hear("krs3301_bridge", state="enabled")
    assert biped.words == ("Enabled", "The node leg_ik has gone silent.")


def test_a_controller_that_waits_for_a_paused_plant_is_no_problem():
    bench = Bench("cartpole")
    bench.hear("cartpole_sim", message="paused", paused=True)
    bench.hear("cartpole_lqr", WARN, "waiting for joint_states")
    assert bench.words == ("Paused", "Press Resume to go on.")


@pytest.mark.parametrize("state", [s.value for s in DriverState if s is not DriverState.ENABLED])
def test_nothing_that_moves_is_sent_unless_the_servos_are_enabled(biped, state):
    biped.hear("krs3301_bridge", state=state)
    for label in ("Sway", "Squat", "Foot", "March", "Forward", "Forward", "Left", "Left"):
        biped.use(label)
    biped.shown.drag(biped.shown.panel.balls[0], False, None)
    assert not biped.sent
    assert biped.words[1].startswith("It cannot move now.")


def test_a_motion_is_refused_from_the_moment_of_a_stop_and_before_the_bridge_confirms_it(biped):
    biped.shown.stop()
    biped.use("March")
    assert Publish("motion", "march") not in biped.sent


def test_a_stop_ends_an_enable_that_is_under_way(biped):
    biped.hear("biped_motion", settled=False)
    biped.use("Enable")
    biped.shown.stop()
    biped.hear("biped_motion", settled=True)
    biped.wait(10)
    assert [command for command in biped.sent if isinstance(command, CallService)] == [
        CallService("stop")
    ]


def test_a_stop_is_sent_once_its_service_is_found_whatever_is_pressed_meanwhile(biped):
    biped.answer = lambda: None
    biped.shown.stop()
    biped.use("Width", "20")
    biped.answer = answered
    biped.wait(0.1)
    assert biped.sent[0] == CallService("stop")


def test_reset_waits_for_the_motion_to_end_and_enables_only_an_upright_robot(biped):
    biped.hear("biped_motion", settled=False, fallen=True)
    biped.use("Reset")
    assert biped.sent == [STAND]
    biped.hear("biped_motion", settled=True, fallen=True)
    assert biped.sent == [STAND, CallService("reset")]
    biped.hear("biped_motion", settled=True, fallen=False)
    assert biped.sent == [STAND, CallService("reset"), CallService("enable", True)]


@pytest.mark.parametrize(("answer", "reason"), [(lambda: None, "No node"), (Future, "No answer")])
def test_a_command_that_nobody_takes_is_reported(answer, reason):
    bench = Bench("arm")
    bench.answer = answer
    bench.use("Reset")
    bench.wait(PATIENCE + 0.1)
    assert bench.words[1].startswith(reason)


def test_a_size_is_sent_in_metres_and_only_from_within_its_slider(biped):
    biped.use("Depth", "12")
    biped.use("Depth", "120")
    assert biped.sent == [SetParameter("biped_motion", "squat_depth", 0.012)]
    assert biped.words[1] == "Depth must be from 0 to 36 mm."


def test_the_plots_leave_out_a_pause_and_send_each_sample_once():
    history, signals = History(RIGS["cartpole"]), {"position/pole": 1.5 * math.pi}
    for stamp in [0.01 * step for step in range(10)] + [50.0, 50.03]:
        history.sample(stamp, signals)
    afresh, samples = history.since(0)
    assert not afresh
    assert [sample[:3] for sample in samples] == [[round(0.03 * n, 3), -90, None] for n in range(6)]
    assert history.since(history.count - 1) == (False, samples[-1:])
    for step in range(1000):
        history.sample(51 + 0.03 * step, signals)
    afresh, samples = history.since(6)
    assert afresh and samples[-1][0] - samples[0][0] == pytest.approx(10, abs=0.03)


def test_an_angle_that_rests_at_half_a_turn_is_plotted_as_one_line():
    history = History(RIGS["cartpole"])
    for step, degrees in enumerate([100, 179, 181, 179, 195, 205, 179, 150]):
        history.sample(step / 10, {"position/pole": math.radians(degrees)})
    shown = [sample[1] for sample in history.since(0)[1]]
    assert shown == [100, 179, 181, 179, 195, -155, -181, 150]


def test_the_shipped_biped_passes_preflight_with_every_slider_at_its_end(biped):
    sliders = [control for control in biped.shown.panel.controls if hasattr(control, "limits")]
    ends = [f"--set={s.source.key}={s.limits[1] / s.scale}" for s in sliders]
    result = polestep("preflight", *ends)
    assert (len(ends), result.returncode) == (5, 0), result.stdout


def test_the_plots_take_a_simulators_true_height_before_the_one_from_odometry():
    history = History(RIGS["biped"])
    history.sample(1.0, {"position/base_z": 0.18})
    history.sample(1.1, {"position/base_z": 0.18, "true/base_z": 0.03})
    assert [sample[-1] for sample in history.since(0)[1]] == [0.18, 0.03]
