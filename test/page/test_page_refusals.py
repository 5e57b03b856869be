"""A refusal uses the page's own words, and stays until it has been read."""

from concurrent.futures import Future

import pytest

from polestep.cartpole.controller import CartPoleController
from polestep.page.wording import reworded, sentence
from polestep.rig.config.loader import load_config
from polestep.rig.panel.commands import Publish, answered
from polestep.rig.panel.controls import Drag
from polestep.rig.panel.live_state import ERROR, OK, WARN
from polestep.settings.errors import UserError
from polestep.settings.fields import build
from support import ROOT
from support.page_bench import Bench
from support.servos import write_motion

PAN_TILT = ROOT / "config" / "pan_tilt.yaml"


@pytest.fixture
def cartpole():
    """Its parameters are checked by the nodes' own settings."""
    bench, config = Bench("cartpole"), load_config("cartpole")

    def send(command):
        answer = Future()
        try:
            if hasattr(command, "key"):
                settings = config.settings(command.node, config.rig.nodes[command.node])
                settings = build(type(settings), {command.key: command.value}, settings)
                if command.node == "cartpole_lqr":
                    CartPoleController(settings)
        except UserError as error:
            answer.set_result(str(error))
            return answer
        return answered()

    bench.send = send
    bench.hear("cartpole_sim")
    bench.hear("cartpole_lqr")
    return bench


@pytest.mark.parametrize(
    ("label", "typed", "refusal"),
    [
        ("Speed", "0", "Speed must be above 0."),
        ("Speed", "-2", "Speed must be above 0."),
        ("Speed", "500", "Speed must be at most 100."),
        ("R", "-1", "R must be above 0."),
        ("Q x", "0", "Q x must be above 0."),
        ("Q dθ/dt", "-3", "Q dθ/dt must be at least 0."),
    ],
)
def test_a_refusal_names_the_field_and_not_the_parameter(cartpole, label, typed, refusal):
    cartpole.use(label, typed)
    assert cartpole.refusals == [refusal]


def test_in_lock_step_a_speed_of_zero_is_sent():
    bench = Bench("mechanism", "lockstep=true")
    bench.use("Speed", "0")
    assert [change.value for change in bench.sent] == [0]


def test_advice_names_buttons_and_leaves_paths_and_joints_alone(cartpole):
    cartpole.hear("cartpole_lqr", WARN, "lost the pole; call reset, or set swing_up")
    assert cartpole.words[1] == "Lost the pole; press Reset, or set Swing up."
    assert reworded("r of /r/r.py; raise r.", {"r": "R"}) == "R of /r/r.py; raise R."
    assert sentence("coudé has stalled", ["coudé"]) == "coudé has stalled."
    assert sentence(f"{'long ' * 500}way. Clear the obstacle").endswith("Clear the obstacle.")


def test_a_refusal_outlasts_other_clicks_and_warnings_but_not_its_own_mending(cartpole):
    cartpole.use("R", "-1")
    cartpole.use("Pause")
    cartpole.use("Speed", "0")
    slow = "the node cartpole_sim is missing its rate: 150 of 200 Hz"
    cartpole.wait(7)
    cartpole.hear("cartpole_sim", WARN, "running", warning=slow)
    assert cartpole.refusals == ["R must be above 0.", "Speed must be above 0."]
    cartpole.use("R", "2")
    assert cartpole.refusals == ["Speed must be above 0."]
    cartpole.wait(3)
    assert not cartpole.refusals


def test_a_repeated_refusal_is_shown_however_many_others_have_come_since(cartpole):
    cartpole.hear("cartpole_sim", paused=True)
    for label in ("← Push", "R", "Q x", "Speed", "← Push"):
        cartpole.wait(0.1)
        cartpole.use(label, "0")
    assert [text.split()[0] for text in cartpole.refusals] == ["It", "Q", "Speed"]


def test_a_missed_rate_hides_nothing(cartpole):
    cartpole.hear("cartpole_lqr", WARN, "balancing", warning="1 m is too near an end")
    cartpole.wait(0.5)
    cartpole.hear("cartpole_sim", WARN, "running", warning="the node x is missing its rate")
    assert cartpole.words[1] == "1 m is too near an end."
    cartpole.hear("cartpole_lqr", message="balancing")
    assert cartpole.words[1] == "Balancing. The node x is missing its rate."


def test_a_nodes_warning_about_the_pages_own_message_is_kept_as_a_refusal():
    bench, warning = Bench("arm"), "Ignored tip_target: it is out of reach"
    bench.hear("arm_dynamics")
    bench.hear("arm_controller", WARN, warning=warning)
    assert (bench.words[1], bench.refusals) == (f"{warning}.", [])  # another program sent that
    for phase in ("start", "end"):
        bench.shown.drag(bench.shown.panel.balls[0], phase, Drag((5, 0, 0), (0, -2, 0)))
    bench.hear("arm_controller", WARN, warning=warning)
    assert (bench.words[1], bench.refusals) == ("", ["It is out of reach."])
    bench.wait(5)
    bench.hear("arm_controller")
    assert bench.refusals == ["It is out of reach."]


@pytest.mark.parametrize("afterwards", [{}, {"warning": "the node x is missing its rate"}])
def test_a_nodes_warning_stays_as_long_as_a_refusal_after_the_node_has_dropped_it(
    cartpole, afterwards
):
    notes = []
    for second in range(11):
        cartpole.hear("cartpole_sim")
        if second < 3:
            cartpole.hear("cartpole_lqr", WARN, warning="1 m is too near an end")
        else:
            cartpole.hear("cartpole_lqr", WARN if afterwards else OK, **afterwards)
        notes.append(cartpole.words[1])
        cartpole.wait(1)
    assert notes[:10] == ["1 m is too near an end."] * 10
    assert "too near" not in notes[10]


def test_a_warning_that_is_kept_gives_way_to_a_newer_one_and_to_an_error(cartpole):
    cartpole.hear("cartpole_lqr", WARN, warning="the first")
    cartpole.wait(3)
    cartpole.hear("cartpole_lqr")
    cartpole.hear("cartpole_sim", WARN, warning="the second")
    assert cartpole.words[1] == "The second."
    cartpole.hear("cartpole_lqr", ERROR, "it has failed")
    assert cartpole.words[1] == "It has failed."


def test_a_drag_whose_start_was_refused_does_not_go_on_from_an_earlier_one():
    bench = Bench("biped")
    ball, eye = bench.shown.panel.balls[0], (0, -1, 0)
    bench.live.poses["foot_targets"] = [(0, 0.03, -0.15), (0, -0.03, -0.15)]
    bench.hear("krs3301_bridge", state="enabled")
    bench.shown.drag(ball, "start", Drag((0, 0, 0), eye))
    bench.hear("krs3301_bridge", state="stopped")
    bench.shown.drag(ball, "start", Drag((0.05, 0, 0), eye))
    bench.hear("krs3301_bridge", state="enabled")
    bench.shown.drag(ball, "update", Drag((0.051, 0, 0), eye))
    assert not bench.sent


def test_a_motion_that_cannot_be_played_has_a_button_that_says_why_until_it_is_mended(config_home):
    write_motion(config_home, "nod", ["tilt"], (0, 0), (1, 10))
    write_motion(config_home, "typo", ["pan", "titl"], (0, 0, 0), (1, 10, 10))
    write_motion(config_home, "a robot of another kind", ["claw"], (0, 0), (1, 10))
    write_motion(config_home, "my nod", ["tilt"], (0, 0), (1, 10))
    good = next(config_home.rglob("nod.yaml"))
    good.with_name("short.yml").write_text(good.read_text())
    broken = good.with_name("broken.yaml")
    broken.write_text(good.read_text().replace("degrees", "degres"))
    bench = Bench("servos", params=PAN_TILT)
    bench.hear("krs3301_bridge", state="disabled")
    reasons = {
        "broken": "unknown key degres",
        "my nod": "cannot be a motion's name",
        "short": "Rename it to short.yaml",
        "typo": "titl",
    }
    assert bench.labels(faulty=True) == list(reasons)
    for name, reason in reasons.items():
        bench.use(name)
        assert reason in bench.refusals[-1]
    assert not bench.sent
    broken.write_text(good.read_text())
    bench.hear("krs3301_bridge", state="enabled")
    bench.use("broken")
    assert bench.sent == [Publish("motion", "broken")]
    assert "broken" not in bench.labels(faulty=True)
