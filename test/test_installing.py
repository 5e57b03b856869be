"""What a user is told while installing. `.ci/run` follows the advice for a system's Python."""

import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from support import NO_PROGRAM, ROOT, polestep


def test_the_version_is_the_packages():
    version = ElementTree.parse(ROOT / "package.xml").findtext("version")
    result = polestep("--version")
    assert (result.returncode, result.stdout) == (0, f"polestep {version}\n")


@pytest.mark.parametrize("system_python", [False, True])
def test_a_missing_package_is_asked_for_within_its_bounds(system_python):
    code = (
        "import sys; sys.modules['rosbags'] = None; from polestep.cli import main;"
        f"sys.base_prefix = sys.prefix if {system_python} else '/elsewhere';"
        "sys.exit(main(['report', 'bag']))"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    commands = [shlex.split(line) for line in result.stderr.splitlines() if line.startswith("  ")]
    assert result.returncode == 2 and commands[0][0] == sys.executable
    assert any("rosbags>=0.11,<0.12" in command for command in commands)
    assert ("venv" in commands[0]) == system_python


@pytest.mark.skipif(not shutil.which("make"), reason=f"{NO_PROGRAM} make")
def test_make_says_so_on_a_python_with_no_ros_wheels(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 15, 0)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.delenv("ROS_DISTRO", raising=False)
    command = "make", "demo", f"VENV={tmp_path}/venv", f"PYTHON={shlex.quote(sys.executable)}"
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60)
    assert result.returncode and "stand-alone rclpy exists only for" in result.stderr
    assert not (tmp_path / "venv").exists()
