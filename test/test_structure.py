"""The layers, the public names, and the lists that must agree."""

import ast
import re
import subprocess
import sys
from collections import Counter

import pytest

from polestep.cli import COMMANDS
from polestep.rig.config.items import schemas
from polestep.settings.fields import specs
from support import RIGS, ROOT, polestep

SOURCE = ROOT / "src" / "polestep"
# A module may import from its own package and from the layers before it.
LAYERS = [
    {"settings"},
    {"numerics"},
    {"simulation"},
    {"control"},
    {"rig"},
    {"kondo"},
    {"cartpole", "arm", "mechanism", "biped"},
    {"bags"},
    {"lab"},
    {"gym"},
    {"page"},
    {"ros"},
    {"nodes", "launching"},
    {"cli"},
    {"__init__", "__main__"},
]
RANK = {part: index for index, layer in enumerate(LAYERS) for part in layer}
# The files of a rig's folder that join it to the rest. The others are its model and controllers.
JOINING = {"rig.py", "panel.py", "messages.py", "offline.py", "trials.py", "identifying.py"}
FILES = {
    path: path.relative_to(SOURCE).parts[0].removesuffix(".py") for path in SOURCE.rglob("*.py")
}


def nodes_of(path):
    return ast.walk(ast.parse(path.read_text()))


def imports():
    for path, part in FILES.items():
        for node in nodes_of(path):
            if isinstance(node, ast.Import):
                yield from ((path, part, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield path, part, [*node.module.split("."), node.names[0].name]


def test_imports_point_one_way():
    for path, part, module in imports():
        if module[0] == "polestep":
            assert part == module[1] or RANK[module[1]] < RANK[part], (path, module)


def test_only_the_ros_side_knows_ros_and_no_model_knows_a_file_or_a_clock():
    for path, part, module in imports():
        if re.fullmatch(r"rclpy|\w+_(msgs|srvs|interfaces)", module[0]):
            assert part in ("nodes", "ros") or path.name == "messages.py", (path, module)
        is_own = module[1:2] == [part] or (part, module[1:2]) == ("servos", ["biped"])
        in_a_rig = part in RIGS and path.name not in JOINING
        if in_a_rig or part in ("numerics", "simulation", "control", "figures"):
            assert module[0] not in ("time", "pathlib", "os", "yaml"), (path, module)
            assert module[0] != "polestep" or RANK[module[1]] < RANK["rig"] or is_own
        assert module[0] != "unittest", path
        assert part not in RIGS or module[0] not in ("viser", "matplotlib"), path


def test_no_shared_file_names_a_rig():
    rigs = RIGS.keys() - {"servos"}  # which is an everyday word too
    names = "|".join([*rigs, "cart", "pole", *(n for rig in RIGS.values() for n in rig.nodes)])
    for path, part in FILES.items():
        if part not in (*RIGS, "nodes", "cli", "rigs"):
            tree = list(nodes_of(path))
            docstrings = [node.value for node in tree if isinstance(node, ast.Expr)]
            texts = [n.value for n in tree if isinstance(n, ast.Constant) and n not in docstrings]
            assert not re.findall(rf"\b(?:{names})\b", " ".join(map(str, texts))), path
        assert "pendulum" not in path.read_text().lower() or part == "biped", path


def test_each_class_name_has_one_meaning():
    names = [n.name for path in FILES for n in nodes_of(path) if isinstance(n, ast.ClassDef)]
    assert not [name for name, count in Counter(names).items() if count > 1]


def test_importing_a_node_changes_no_signal_handler():
    pytest.importorskip("rclpy")
    code = (
        "import signal, sys; sys.argv[0] = '-m'; import polestep.nodes.leg_ik; "
        "assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL"
    )
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0


def test_the_main_nodes_import_no_optional_package():
    pytest.importorskip("rclpy")
    nodes = [n for rig in RIGS.values() for n in rig.nodes if n != rig.physics]
    code = f"import sys, {', '.join(f'polestep.nodes.{n}' for n in nodes)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sympy", "matplotlib", "rosbags", "viser", "mujoco", "rich"} & set(loaded)


@pytest.mark.parametrize("rig", RIGS)
def test_the_launch_file_and_the_demo_start_the_same_executables(rig):
    text = (ROOT / "launch" / f"{rig}.launch.py").read_text()
    assert sorted(re.findall(r'executable="(\w+)"', text)) == sorted(RIGS[rig].nodes)
    assert re.findall(r'options\("(\w+)"', text) == re.findall(r'executable="(\w+)"', text)
    assert all((SOURCE / "nodes" / f"{name}.py").is_file() for name in RIGS[rig].nodes)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_its_help(command):
    result = polestep(command, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    assert f"polestep {command}" in result.stdout


def test_the_ros_plugins_that_would_let_colcon_test_run_nothing_are_off(pytestconfig):
    assert all(map(pytestconfig.pluginmanager.is_blocked, ("launch_testing", "launch_ros")))


def test_the_manual_names_every_parameter():
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    keys = {
        key for rig in RIGS.values() for schema in schemas(rig).values() for key in specs(schema)
    }
    assert not {key for key in keys if not re.search(rf"[`.]{key.split('.')[-1]}`", manual)}


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
