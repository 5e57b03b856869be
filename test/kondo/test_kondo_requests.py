"""The order of stops and enables, and commands from two sources."""

import math

import pytest

from polestep.kondo.safety.conflict import ConflictWatch
from polestep.kondo.safety.stop_order import StopOrder

SECOND, HOUR = 10**9, 3600 * 10**9
NOON = 1_700_000_000 * SECOND


@pytest.mark.parametrize("clock", [NOON, NOON + HOUR, 5 * SECOND])
def test_an_enable_is_judged_by_its_senders_clock_alone(clock):
    order = StopOrder()
    order.note_stop(clock)
    order.age(10)
    assert order.refusal(clock - 1) and order.refusal(clock - 4 * SECOND)
    assert not order.refusal(clock + 1)
    assert order.refusal(clock + 1, with_stop=True)


def test_a_stop_from_a_host_with_a_far_clock_neither_locks_others_out_nor_hides_their_stops():
    order = StopOrder()
    for sent in (NOON, NOON + HOUR, NOON - HOUR):
        order.note_stop(sent)
    assert order.refusal(NOON - 1) and not order.refusal(NOON + 1)
    order.age(3590)
    assert not order.refusal(NOON + 3590 * SECOND)


def contested(angles):
    watch = ConflictWatch()
    return any(watch.contested({"knee": angle}, step / 50) for step, angle in enumerate(angles))


@pytest.mark.parametrize("every", [2, 5, 50])
def test_a_second_source_is_noticed_at_any_rate(every):
    assert contested(0.3 if k % every == 0 else 1 + 0.2 * math.sin(k / 20) for k in range(250))


@pytest.mark.parametrize(
    "wave", [lambda k: abs(k % 20 - 10) * 0.15, lambda k: k // 10 % 2, lambda k: math.sin(k / 2)]
)
def test_one_source_that_turns_sharply_is_not_taken_for_two(wave):
    assert not contested(map(wave, range(500)))


@pytest.mark.parametrize(("frame", "is_seen"), [("base_link", False), ("", True)])
def test_leaps_in_the_gaits_own_frame_are_its_feedback(frame, is_seen):
    watch = ConflictWatch()
    commands = [(1.0, frame) if k % 5 == 0 else (0.0, "base_link") for k in range(50)]
    assert any(watch.contested({"knee": q}, 0, name) for q, name in commands) == is_seen
