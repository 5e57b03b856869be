"""What the launch files and the demo start, and with which settings."""

import pytest

from polestep.ros.startup.run_plan import plan
from polestep.settings.errors import UserError
from support import RIGS


@pytest.mark.parametrize(("rig", "physics"), [*((rig, False) for rig in RIGS), ("biped", True)])
def test_a_saved_rig_config_repeats_the_run(tmp_path, rig, physics):
    if physics:
        pytest.importorskip("mujoco")
    first = plan(RIGS[rig], overrides=["rate=80"], physics=physics)
    (saved := tmp_path / "run.yaml").write_text(first.config.text())
    second = plan(RIGS[rig], saved, physics=physics)
    assert (second.nodes, second.config.text()) == (first.nodes, first.config.text())


def test_physics_never_takes_the_place_of_a_real_port():
    pytest.importorskip("mujoco")
    with pytest.raises(UserError, match="cannot use /dev/kondo"):
        plan(RIGS["biped"], overrides=["port=/dev/kondo"], physics=True)
