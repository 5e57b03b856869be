"""Calibration and backup files, as they are written and as people save them again."""

import os

import pytest

from polestep.kondo.calibration.backup import load_backup, save_backup
from polestep.kondo.calibration.calibration import Calibration
from polestep.kondo.emulator import EmulatedServo
from polestep.kondo.settings import BridgeSettings
from polestep.settings.errors import UserError

TEXT = """\
format: 1
joints:
  l_knee: {id: 3, zero: 7012, direction: -1}
  r_knee:
    zero: 8100
    direction: 1
    limits: [0.0, 2.0]
"""
SAVED_AS = {
    "plain": str.encode,
    "Notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "a Latin-1 comment": lambda text: f"---\n# 30° off\n{text.rstrip()}".encode("latin-1"),
}


def load(path):
    return Calibration.load(BridgeSettings(calibration=str(path)))


@pytest.fixture
def file(tmp_path):
    (tmp_path / "my robot.yaml").write_text(TEXT)
    return tmp_path / "my robot.yaml"


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
def test_a_calibration_reads_the_same_however_it_is_saved(file, encode):
    file.write_bytes(encode(TEXT.replace("8100", "8.1e3").replace("direction: 1", "direction: +1")))
    calibration = load(file)
    left, right = calibration.joints["l_knee"], calibration.joints["r_knee"]
    assert (left.id, left.zero, left.direction, left.limits) == (3, 7012, -1, (0.0, 2.3))
    assert (right.id, right.zero, right.direction, right.limits) == (8, 8100, 1, (0.0, 2.0))
    assert len(calibration.missing) == 8


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (TEXT, "", "has no line `format: 1`"),
        ("format: 1", "format: 2", ":1: format is 2, .* Update polestep"),
        ("l_knee", "l_kne", ":3: unknown key .* did you mean joints.l_knee.id"),
        ("zero: 8100", "zero: 81", ":5: r_knee.zero is 81, but must be at least 3500"),
        ("zero: 8100", "zero:", ":5: r_knee.zero is empty"),
        ("direction: 1", "direction: 0", ":6: r_knee.direction is 0"),
        ("    direction: 1\n", "", ":5: r_knee.direction is missing"),
        ("id: 3", "id: 4", ":3: l_ankle_pitch.id is 4, as is .*l_knee.id"),
        ("2.0]", "120]", ":7: .* angles are in radians"),
        ("r_knee", "l_knee", ":4: l_knee is already on line 3"),
        ("joints:", "joints:\n  r_knee.zero: 7000", ":6: joints.r_knee.zero is already on line 3"),
        ("7012,", "3500, limits: [0.1, 1],", "limits of l_knee lie outside its servo's range"),
    ],
)
def test_a_bad_calibration_is_refused_with_the_cause(file, old, new, message):
    file.write_text(TEXT.replace(old, new))
    with pytest.raises(UserError, match=message):
        load(file)


def test_the_calibration_lives_in_the_config_folder(config_home):
    calibration = Calibration.load(BridgeSettings())
    assert calibration.path == config_home / "polestep" / "calibration.yaml"
    assert len(calibration.missing) == 10


def test_saving_keeps_the_previous_file_other_values_and_a_link(file, tmp_path):
    link = tmp_path / "link.yaml"
    link.symlink_to(file)
    changed = load(link).with_joint("r_knee", 6000, -1)
    changed.save()
    assert link.is_symlink() and load(file).joints == changed.joints
    assert changed.joints["r_knee"].limits == (0.0, 2.0) and changed.joints["l_knee"].zero == 7012
    assert (tmp_path / "link.yaml.previous").read_text() == TEXT


def test_a_failed_save_leaves_the_file_whole(file, monkeypatch):
    def full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space"):
        load(file).with_joint("r_knee", 6000, -1).save(keep_previous=False)
    assert file.read_text() == TEXT and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("encode", SAVED_AS.values(), ids=SAVED_AS)
def test_a_backup_reads_the_same_however_it_is_saved(encode):
    image = EmulatedServo(3).eeprom
    path = save_backup(image)
    path.write_bytes(encode(path.read_text().replace('"', "").lower()))
    assert load_backup(path) == image


def test_a_backup_is_never_overwritten(file):
    image = EmulatedServo(3).eeprom
    assert len({save_backup(image) for _ in range(3)}) == 3
    with pytest.raises(UserError, match="never replaces"):
        save_backup(image, file)
    assert file.read_text() == TEXT


@pytest.mark.parametrize(("old", "new"), [('"5A78', '"5A79'), ('"5A', '"'), ('"5A', '"ZZ')])
def test_a_damaged_backup_is_refused(old, new, file):
    path = save_backup(EmulatedServo(3).eeprom)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(UserError, match=":3: the image does not match its checksum"):
        load_backup(path)
    with pytest.raises(UserError, match="Is it a whole backup file"):
        load_backup(file)
