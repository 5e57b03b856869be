"""Tables and pictures: on a full disk, and with joints named as people name them."""

import csv
import re
import subprocess
import sys
import unicodedata
import warnings

import pytest

from polestep import simulate
from polestep.cli import main
from polestep.rig.config.loader import load_config
from support import ROOT, polestep

NAMES = ["肘", "coudé", "Revolute (2)", '=1+1, "x"', "_$a^$"]
LINK = """
<link name="link{k}">
  <inertial><origin xyz="0 0 -0.1"/><mass value="0.2"/>
    <inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
</link>
<joint name='{name}' type="continuous">
  <parent link="link{parent}"/><child link="link{k}"/><axis xyz="0 1 0"/>
  <origin xyz="0 0 -0.2"/><limit effort="5" velocity="9"/>
</joint>"""


def with_a_full_disk():
    """Let no file of this process, or of its children, grow."""
    import resource

    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.mark.parametrize(
    ("needs", "command", "files", "printed"),
    [
        (
            "numpy",
            "score cartpole mine.py --scenarios set.yaml --jobs 1",
            "--csv a.csv --json b.json",
            "0/1",
        ),
        pytest.param(
            "rosbags", "report bag", "-o a.png --csv b.csv", "Pole within", marks=pytest.mark.slow
        ),
    ],
    ids=["score", "report"],
)
def test_on_a_full_disk_a_command_prints_and_harms_no_file(
    tmp_path, needs, command, files, printed
):
    pytest.importorskip(needs)
    pytest.importorskip("matplotlib.font_manager")  # which writes its cache now
    (tmp_path / "bag").symlink_to(ROOT / "test/data/release-9417e03/cartpole")
    (tmp_path / "mine.py").write_text("control = lambda: 0")
    (tmp_path / "set.yaml").write_text("scenarios: {short: {seconds: 0.1}}")
    earlier, new = files.split()[1::2]
    (tmp_path / earlier).write_text("last week's")
    before = set(tmp_path.iterdir())
    result = polestep(*command.split(), *files.split(), cwd=tmp_path, preexec_fn=with_a_full_disk)
    assert result.returncode == 2
    assert printed in result.stdout and not re.search("Wrote|crashed", result.stdout)
    assert f"write {earlier}:" in result.stderr and f"write {new}:" in result.stderr
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / earlier).read_text() == "last week's"


def test_on_a_full_disk_a_run_names_its_files_and_harms_none(tmp_path):
    pytest.importorskip("matplotlib.font_manager")
    names = ["a.csv", "a.gif", "a.png"]
    for name in names:
        (tmp_path / name).write_text("last week's")
    code = (
        "import polestep, resource\n"
        "run = polestep.simulate('cartpole', seconds=0.1)\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
        "for write in ('to_csv(\"a.csv\")', 'animate(\"a.gif\")', 'plot(path=\"a.png\")'):\n"
        "    try: eval('run.' + write)\n"
        "    except ValueError as error: print(error)"
    )
    said = subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, text=True)
    assert re.findall(r"Could not write (\S+):", said) == names
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last week's"] * 3


@pytest.fixture(scope="module")
def urdf(tmp_path_factory):
    """Return a function that writes a chain of joints with some names."""
    folder = tmp_path_factory.mktemp("urdf")

    def write(names):
        links = [LINK.format(k=k + 1, parent=k, name=name) for k, name in enumerate(names)]
        path = folder / f"{len(names)}.urdf"
        path.write_text(f'<robot name="腕"><link name="link0"/>{"".join(links)}</robot>', "utf-8")
        return path

    return write


def columns_taken(text):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in text)


@pytest.mark.parametrize("names", [NAMES[:3], NAMES[3:]], ids=["scripts", "formulas"])
def test_any_name_stands_in_a_runs_table_csv_and_plot(urdf, tmp_path, names):
    pytest.importorskip("matplotlib").use("agg")
    run = simulate(
        "mechanism", lambda: [0.1] * len(names), seconds=0.1, settings={"urdf": urdf(names)}
    )
    rows = [re.match(r"  .+?  +", line)[0] for line in repr(run).splitlines()[1:]]
    assert len(set(map(columns_taken, rows))) == 1
    assert all(f"Peak effort, {name} " in repr(run) for name in names)

    run.to_csv(tmp_path / "run.csv")
    assert (tmp_path / "run.csv").read_bytes().startswith(b"time") == names[0].isascii()
    with (tmp_path / "run.csv").open(encoding="utf-8-sig", newline="") as file:
        last = list(csv.DictReader(file))[-1]
    for name, position in zip(names, run.state[-1], strict=False):
        as_text = f"'{name}" if name.startswith("=") else name
        assert float(last[f"{as_text}_position"]) == position

    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")  # which Matplotlib says of an empty box
        figure = run.plot(path=tmp_path / "run.png")
    assert figure.axes[1].get_title("left").strip() in ("coudé (°)", r"_\$a^\$ (°)")


def test_with_no_font_for_a_name_its_code_is_shown():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    from polestep.bags.fonts import choose_fonts

    text = figure.text(0, 0, "coudé \U0003fffd")
    choose_fonts(figure)
    assert text.get_text() == r"coudé \U0003fffd"


def test_any_name_stands_in_a_report(urdf, tmp_path, capsys):
    pytest.importorskip("rosbags")
    pytest.importorskip("matplotlib")
    from support.bags import joints, text, write_bag

    names = NAMES[:3]
    config = load_config("mechanism", overrides=[f"urdf={urdf(names)}"])
    messages = [(0, "/rig_config", text(config.text()))]
    for t in (k / 200 for k in range(200)):
        messages.append((t, "/joint_states", joints(t, names, *[[t, t / 2, -t]] * 3)))
    bag = write_bag(tmp_path / "記録", messages)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        outputs = ["-o", str(tmp_path / "a.png"), "--csv", str(tmp_path / "a.csv")]
        assert main(["report", str(bag), *outputs]) == 0
    printed, header = capsys.readouterr().out, (tmp_path / "a.csv").read_text("utf-8-sig")
    assert all(f"position, {name} " in printed and f",{name}_effort" in header for name in names)
