"""Values at and beyond the ends of their ranges get a reason, never a traceback."""

import warnings

import pytest

from polestep.cli import main
from support import ROOT, adapter, polestep
from support.adapter import Loop


@pytest.mark.parametrize("value", [1e-300, 1e-9, 1e300])
@pytest.mark.parametrize("rig", ["cartpole", "arm"])
def test_an_extreme_number_runs_or_is_refused_by_name(rig, value):
    defaults = {k: v for values in adapter.parameters(rig).values() for k, v in values.items()}
    for key in [key for key, default in defaults.items() if isinstance(default, float)]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                assert len(Loop(rig, {key: value}).run(0.01)) == 2
        except ValueError as error:
            assert type(error) is not ValueError, (key, error)  # ours are of a subclass
            assert any(word in str(error) for word in (key, "circle_radius", "no stable answer"))


def test_a_tiny_length_is_named(capsys):
    pytest.importorskip("matplotlib")
    assert main(["tune", "cartpole", "--set", "model.pole_length=1e-300"]) == 2
    assert "model.pole_length is 1e-300, but must be at least" in capsys.readouterr().err


def test_a_heavy_load_is_told_the_limit_and_no_guess_at_its_unit():
    with pytest.raises(ValueError, match=r"pole_mass is 100, but must be at most 50 kg$"):
        adapter.parameters("cartpole", ROOT / "test" / "data" / "rigs" / "crane_load.yaml")


@pytest.mark.parametrize("line", ['mode: "\\e[2J"', '"\\e[2J": 1', 'rate: ["\\e[2J"]'])
def test_an_escape_code_in_a_file_stays_text(tmp_path, line):
    path = tmp_path / "mine.yaml"
    path.write_text(
        f'"\\e[2Jnode":\n  ros__parameters: {{a: 1}}\n/**:\n  ros__parameters:\n    {line}'
    )
    said = polestep("urdf", "arm", "--params", path).stderr
    assert said.count("?[2J") >= 2 and "\x1b" not in said
