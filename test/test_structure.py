"""The layers, the public names, and the lists that must agree."""

import ast
import re
import subprocess
import sys

import pytest

from polestep.cli import COMMANDS
from polestep.config.loader import schemas
from polestep.config.rigs import RIGS
from polestep.settings import specs
from support import ROOT, polestep

SOURCE = ROOT / "src" / "polestep"
# A module may import from its own package and from the layers before it.
LAYERS = [
    {"__init__", "errors", "extras"},
    {"settings", "yamlfile", "optional"},
    {"numerics"},
    {"arm", "biped", "cartpole"},
    {"equations", "kondo"},
    {"config", "view"},
    {"nodes", "launching"},
    {"cli"},
    {"__main__"},
]


def imports():
    for path in SOURCE.rglob("*.py"):
        part = path.relative_to(SOURCE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((part, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield part, [*node.module.split("."), node.names[0].name]


def test_imports_point_one_way_and_only_nodes_know_ros():
    rank = {part: index for index, layer in enumerate(LAYERS) for part in layer}
    for part, module in imports():
        if module[0] == "polestep" and {part, module[1]} != {"config", "view"}:
            assert part == module[1] or rank[module[1]] < rank[part], (part, module)
        if re.fullmatch(r"rclpy|\w+_(msgs|srvs|interfaces)", module[0]):
            assert part == "nodes", (part, module)
        if part in LAYERS[2] | LAYERS[3]:
            assert module[0] not in ("time", "pathlib", "os", "yaml"), (part, module)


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
    keys = {key for rig in RIGS for schema in schemas(rig).values() for key in specs(schema)}
    assert not {key for key in keys if not re.search(rf"[`.]{key.split('.')[-1]}`", manual)}


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
