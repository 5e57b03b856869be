# ruff: noqa: E501
import pytest

from polestep.rig.config.items import schemas
from polestep.rig.config.loader import config_from_text, load_config
from polestep.settings.errors import UserError
from polestep.settings.keys import flatten, specs
from support import RIGS

SHARED = "/**:\n  ros__parameters:\n    "
SAMPLE = "# µ\n/**:\n  ros__parameters:\n    model:\n      pole_length: 0.5\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, rig="cartpole", **options):
        path = tmp_path / "my rig.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(rig, path, overrides, **options)

    return load


@pytest.mark.parametrize("rig", RIGS)
def test_the_shipped_file_agrees_with_the_python_defaults(rig):
    for node, schema in schemas(RIGS[rig]).items():
        assert load_config(rig).parameters(node) == flatten(schema())
        assert all(spec.description for spec in specs(schema).values())


@pytest.mark.parametrize("rig", RIGS)
def test_the_resolved_text_repeats_the_run(rig, load):
    text = load_config(rig, None, ["rate=123"]).text()
    assert "123.0" in text
    assert load(text, rig=rig).text() == config_from_text(text, is_trusted=True).text() == text


def test_an_argument_beats_the_file_and_the_file_beats_the_shipped_value(load):
    def lengths(*overrides):
        config = load(SAMPLE, *overrides)
        return [config.parameters(n)["model.pole_length"] for n in RIGS["cartpole"].nodes]

    assert lengths() == [0.5, 0.5]
    assert lengths("model.pole_length=0.8") == [0.8, 0.8]
    assert lengths("cartpole_sim.model.pole_length:=0.3", "model.pole_length=0.8") == [0.3, 0.8]


def test_numbers_are_taken_as_people_write_them(load):
    in_file = load(SHARED + "{q: [1, 1.5, 2, 1e1], r: 1e-3, rate: 0100, swing_up: Off}")
    on_line = load("", "q=[1, 1.5, 2, 1e1]", "r=1e-3", "rate=100", "swing_up=false")
    for config in (in_file, on_line):
        values = [config.parameters("cartpole_lqr")[k] for k in ("q", "r", "rate", "swing_up")]
        assert repr(values) == "[[1.0, 1.5, 2.0, 10.0], 0.001, 100.0, False]"


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.encode("cp1252"),
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.replace("\n", "\r"),
        SAMPLE.replace("\n", "\t\n"),
        SAMPLE.replace("  ", "\N{NO-BREAK SPACE} "),
        f"---\n{SAMPLE}---\n",
        SAMPLE.replace("0.5", '"0.5"'),
        SHARED + "model.pole_length: .5\n    sensor:\n",
        SHARED + "model: {<<: {pole_length: 3}, pole_length: 0.5}",
        SAMPLE.replace("/**", "/**/cartpole_sim"),
        SAMPLE.replace("/**", "cartpole_sim"),
        SAMPLE.replace("/**", "/lab/left/cartpole_sim"),
        SAMPLE.replace("/**", "/lab/**"),
        SAMPLE + SAMPLE.replace("/**", "/right/cartpole_sim").replace("0.5", "2"),
        SAMPLE + "my_own_node:\n  ros__parameters:\n    gain: 3\n",
    ],
    ids=range(17),
)
def test_a_file_as_people_save_it_applies_under_a_namespace(load, saved):
    assert load(saved, namespace="lab/left").parameters("cartpole_sim")["model.pole_length"] == 0.5


@pytest.mark.parametrize(
    ("rig", "text", "message"),
    [
        ("cartpole", SHARED + "model: {pole_lenght: 1}", ":3: unknown key model.pole_lenght; did you mean model.pole_length?"),
        ("cartpole", SHARED + "pole_mass: 1", "did you mean model.pole_mass?"),
        ("cartpole", SHARED + "model: {cart_mass: -1}", "model.cart_mass is -1, but must be above 0 kg"),
        ("cartpole", SHARED + "model: {pole_length: 600}", "lengths are in metres; did you mean 0.6?"),
        ("cartpole", SHARED + "model.pole_length: 0,5", "decimal point"),
        ("cartpole", SHARED + "model.pole_length: 50 cm", "in m, written without the unit"),
        ("cartpole", SHARED + "model: 3", "it is a group"),
        ("cartpole", SHARED + "rate:", "rate is empty"),
        ("cartpole", SHARED + "rate: nan", "finite"),
        ("cartpole", SHARED + "rate: 1e6", "at most 2000 Hz"),
        ("cartpole", SHARED + "q: [1, 2]", "a list of 4"),
        ("cartpole", SHARED + "q: [0, 0, 0, 0]", "q starts with 0"),
        ("cartpole", SHARED + "r: 0", "above 0"),
        ("cartpole", SHARED + "use_sim_time: maybe", "true or false"),
        ("cartpole", SHARED + "initial_state: [2, 0, 0, 0]", "within track_limit"),
        ("cartpole", SHARED + "rate: 1\n    rate: 2", ":4: rate is already on line 3"),
        ("cartpole", SHARED + "rate: [1", "brackets"),
        ("cartpole", "/**:\n\tros__parameters: {}", "no tab"),
        ("cartpole", "/**:\n  ros_parameters:\n    rate: 1", "two underscores"),
        ("cartpole", f"```yaml\n{SAMPLE}```", "Remove the ``` lines"),
        ("cartpole", "rate: 100", "outside a parameter section"),
        ("cartpole", "cartpole_sim:\n  ros__parameters: {r: 1}", "move it under /**"),
        ("cartpole", "#" * 200_000, "over the limit"),
        ("cartpole", "a: &a {b: *a}", "nested"),
        ("cartpole", "\x00\x01", "not YAML"),
        ("arm", SHARED + "mode: circel", "did you mean circle?"),
        ("biped", SHARED + "model: {thigh: 53}", "did you mean 0.053?"),
        ("biped", SHARED + "joints: {l_hip_roll: {id: 8}}", "r_knee.id is 8, as is l_hip_roll.id; give each servo its own ID"),
    ],
    ids=lambda value: value[-30:].encode("unicode_escape").decode(),
)  # fmt: skip
def test_a_bad_file_is_named_with_the_key_and_the_fix(load, rig, text, message):
    with pytest.raises(UserError, match=r"my rig\.yaml") as error:
        load(text, rig=rig)
    assert message in str(error.value)


def test_an_empty_file_gives_the_shipped_values_with_a_warning(load, caplog):
    assert load("# nothing yet\n").text() == load_config("cartpole").text()
    assert "my rig.yaml is empty" in caplog.records[0].msg


def test_a_missing_file_and_a_bad_override_are_named(tmp_path):
    with pytest.raises(UserError, match=r"none\.yaml: No such file"):
        load_config("arm", tmp_path / "none.yaml")
    with pytest.raises(UserError, match="an override is KEY=VALUE"):
        load_config("arm", None, ["rate"])
