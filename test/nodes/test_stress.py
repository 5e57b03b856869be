"""Signals, deaths, floods, freezes and a bad network. `bench/stress.py` has the long forms."""

import signal
from pathlib import Path

import pytest

pytest.importorskip("rclpy")
from support import RIGS, stress, wait_for
from support.network import TwoHosts, why_not


@pytest.mark.slow
def test_every_node_exits_cleanly_on_two_signals(ros):
    ros.hear_diagnostics()
    names = sorted({name for rig in RIGS.values() for name in rig.nodes if name != rig.physics})
    nodes = {name: ros.start(name) for name in names}
    for index, (name, node) in enumerate(nodes.items()):
        ros.latest(name)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGINT)[index % 2 :][:2]:
            node.signal(number)
    for node in nodes.values():
        assert node.wait() == 0
        assert "Traceback" not in node.output


def test_a_signal_during_the_imports_is_a_clean_exit(ros):
    node = ros.start("cartpole_lqr")
    wait_for(lambda: "rclpy" in Path(f"/proc/{node.pid}/maps").read_text().replace("ros_rclpy", ""))
    assert (node.stop(), node.output) == (0, "")


@pytest.mark.slow
@pytest.mark.parametrize("rig", ["cartpole", "arm"])
def test_the_rig_recovers_when_each_node_is_killed_and_restarted(ros, rig):
    assert len(stress.kill_and_restart(ros, rig, list(RIGS[rig].nodes)[::-1])) == 2


@pytest.mark.slow
def test_a_flood_neither_starves_the_plant_nor_leaves_a_queue(ros):
    result = stress.flood(ros, seconds=2)
    assert result.sent > 10 * result.steps > 500
    assert result.steps_until_idle < 100  # the time-out alone is 40
    assert result.growth < 3e6


def test_stop_gets_through_a_flood(ros):
    """A stop that is lost in the flood is sent again only seconds later, and would fail this."""
    stops = stress.stops_in_a_flood(ros, count=3)
    assert max(stop.cycles for stop in stops) <= 20


@pytest.mark.slow
def test_a_freeze_is_reported_and_not_made_up(ros):
    assert stress.freeze(ros, seconds=1) <= 5


@pytest.mark.slow
@pytest.mark.skipif(bool(why_not()), reason=why_not())
def test_over_two_hosts_it_balances_through_loss_and_is_safe_through_a_cut(ros):
    with TwoHosts(ros) as hosts:
        assert stress.cartpole_over_network(hosts, seconds=2) < 0.03


@pytest.mark.skipif(bool(why_not()), reason=why_not())
def test_over_two_hosts_the_servos_hold_through_a_cut(ros):
    with TwoHosts(ros) as hosts:
        assert stress.biped_over_network(hosts) < 0.2
