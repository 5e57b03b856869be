"""A CSV log as people save it gives the numbers of a clean one, or a message with the cause."""

import numpy as np
import pytest

from polestep.errors import UserError
from polestep.identification import logs
from polestep.identification.windows import cut
from support import RIGS

CLEAN = """time,cart_position,pole_position,cart_effort
0.00,0.1,3.1,-1.5
0.01,0.2,3.2,2e-1
0.02,0.3,3.3,0
"""


def read(tmp_path, text, encoding="utf-8", **renamed):
    (tmp_path / "log.csv").write_bytes(text.encode(encoding))
    return logs.read_csv(tmp_path / "log.csv", RIGS["cartpole"], [], renamed)


def assert_is_the_clean_one(log):
    assert log.time.tolist() == [0, 0.01, 0.02]
    assert log.position.tolist() == [[0.1, 3.1], [0.2, 3.2], [0.3, 3.3]]
    assert log.effort.tolist() == [[-1.5, 0], [0.2, 0], [0, 0]]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        ("Prüfstand 2;;;\n\n" + CLEAN.replace(",", ";").replace(".", ",") + ";;;\n", "cp1252"),
        (CLEAN.replace(",", "\t").upper(), "utf-8"),
        ('"' + CLEAN.replace(",", '","').replace(".", ",").replace("\n", '"\n"') + '"', "utf-8"),
        (CLEAN.replace(",", ", ").replace("_", " ").replace("-1", "−1"), "utf-8"),
        ("# " + CLEAN + "0.02,0.3,3.3,0\n0.03,,3.4,1\n0.04,0.5", "utf-8"),
    ],
    ids=["windows", "german", "tabs", "quoted", "typed", "repeated and cut-off rows"],
)
def test_a_log_as_it_is_saved_is_the_clean_one(tmp_path, text, encoding):
    assert_is_the_clean_one(read(tmp_path, text, encoding))


def test_other_names_are_mapped_and_other_columns_are_ignored(tmp_path):
    text = "note," + CLEAN.replace("time", "t [s]").replace("\n0", "\nfine,0")
    assert_is_the_clean_one(read(tmp_path, text, time="t [s]"))


def test_a_wrapped_angle_is_unwrapped(tmp_path):
    wrapped = CLEAN.replace("3.2", str(3.2 - 2 * np.pi)).replace("3.3", str(3.3 - 2 * np.pi))
    assert read(tmp_path, wrapped).position[:, 1] == pytest.approx([3.1, 3.2, 3.3])


def test_a_passive_joint_needs_no_effort(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(CLEAN.replace("cart_", "shoulder_").replace("pole_", "elbow_"))
    assert_is_the_clean_one(logs.read_csv(path, RIGS["arm"], ["elbow"], {}))


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("", "utf-8", "is empty"),
        (CLEAN, "utf-16", "Save it as CSV in UTF-8"),
        (CLEAN.replace("time", "times"), "utf-8", "--column time=times"),
        (CLEAN.replace("effort", "effort,Time"), "utf-8", "two columns are called time"),
        (CLEAN.replace("3.2", "3.2 rad"), "utf-8", r"log.csv:3: this row has '3.2 rad'"),
        (CLEAN.replace(".", ","), "utf-8", "log.csv:2: .* both decimal and separator"),
        (CLEAN.partition("\n")[0], "utf-8", "has no rows"),
        (CLEAN.replace("0.0", "-0.0"), "utf-8", "must rise"),
    ],
)
def test_a_bad_log_gets_the_cause(tmp_path, text, encoding, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, text, encoding)


def test_a_log_that_is_too_large_or_too_short_is_refused(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="too short"):
        cut([read(tmp_path, CLEAN)], effort_is_past=False)
    monkeypatch.setattr(logs, "MAX_BYTES", 10)
    with pytest.raises(UserError, match="over the limit"):
        read(tmp_path, CLEAN)
