"""The page's rules, with time as an argument: who may command, and when a walk ends."""

import pytest

from polestep.page.access import Access
from polestep.page.hold_to_walk import HoldToWalk
from polestep.rig.config.page_settings import WebSettings
from polestep.settings.errors import UserError

FORWARD, STILL = (0.1, 0.0, 0.2), (0.0, 0.0, 0.0)


def test_a_simulation_on_loopback_needs_no_pin_and_on_the_lan_does():
    assert not Access(lan=False).needs_pin(False, 0)
    on_lan = Access(lan=True)
    on_lan.hear_bridge("emulated", 0)
    assert all(on_lan.needs_pin(has_servos, 0) for has_servos in (False, True))


def test_a_biped_is_open_only_while_its_bridge_says_emulated():
    access = Access(lan=False)
    assert access.needs_pin(True, 0)
    access.hear_bridge("emulated", 10)
    assert (access.needs_pin(True, 11), access.needs_pin(True, 16)) == (False, True)
    access.hear_bridge("real", 20)
    access.hear_bridge("emulated", 21)
    assert access.needs_pin(True, 21)


def test_five_wrong_guesses_shut_out_even_the_right_one_for_a_minute():
    access = Access(lan=True)
    for guess in ("0", "pin", "１２３４５６", "\ud800", access.pin + "0"):
        assert "Wrong" in access.refusal(guess, 100)
    assert "59 s" in access.refusal(access.pin, 101)
    assert access.refusal(f" {access.pin[:3]} {access.pin[3:]}", 160) == ""


def test_an_empty_pin_is_no_guess():
    access = Access(lan=True)
    assert all("six digits" in access.refusal(empty, 0) for empty in ["", " "] * 5)
    assert access.refusal(access.pin, 0) == ""


def test_an_hour_of_guessing_tries_300_of_a_million_pins():
    access = Access(lan=True)
    assert sum("Wrong" in access.refusal("x", tenth / 10) for tenth in range(36_000)) == 300
    assert len({Access(lan=True).pin for _ in range(20)}) > 15


def held(walk, start, beats):
    for beat in range(beats):
        walk.beat(FORWARD, start + beat / 10)
    return start + (beats - 1) / 10


def test_a_walk_ends_in_zeros_well_within_half_a_second_and_then_leaves_the_topic_alone():
    walk = HoldToWalk()
    assert walk.command(0) is None
    last = held(walk, 1, 10)
    commands = [walk.command(last + wait) for wait in (0.25, 0.31, 0.5, 0.7, 0.8)]
    assert commands == [FORWARD, STILL, STILL, STILL, None]


def test_a_page_that_was_frozen_still_sends_its_zero():
    walk = HoldToWalk()
    assert walk.command(held(walk, 1, 3) + 60) == STILL


def test_the_slow_timer_of_a_hidden_tab_walks_nowhere():
    walk = HoldToWalk()
    for second in range(5):
        walk.beat(FORWARD, second)
        assert walk.command(second) is None


def test_stop_outlasts_a_finger_that_stays_down():
    walk = HoldToWalk()
    walk.stop(held(walk, 1, 5))
    assert walk.command(held(walk, 1.5, 20)) == STILL
    assert walk.command(held(walk, 5, 2)) == FORWARD


def test_two_held_buttons_give_one_steady_arc_and_the_last_one_goes_on_alone():
    walk, ahead, turn = HoldToWalk(), (0.08, 0.0, 0.0), (0.0, 0.0, 0.3)
    commands = []
    for beat in range(20):
        walk.beat(turn if beat % 2 else ahead, beat / 20)
        commands.append(walk.command(beat / 20))
    (arc,) = set(commands[3:])
    assert arc == pytest.approx((0.08 / 2**0.5, 0, 0.3 / 2**0.5))
    for beat in range(10, 15):
        walk.beat(ahead, beat / 10)
    assert walk.command(1.4) == ahead


def test_an_address_must_be_a_number_so_that_no_name_is_looked_up():
    with pytest.raises(UserError, match="lan_address"):
        WebSettings(lan_address="robot")
