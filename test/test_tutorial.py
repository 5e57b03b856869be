"""Run each block of the tutorial as written. The lines of a block run side by side."""

import re
import shlex
import shutil
import sys

import pytest

from support import NO_LAUNCH, ROOT, can_launch, wait_for

BLOCKS = re.findall(r"```sh\n(.*?)\n```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
PROGRAMS = {"polestep": [sys.executable, "-m", "polestep"], "python3": [sys.executable]}
OUTPUTS = {"tune": "Wrote tune.png", "without_ros": "leans 0.000 degrees"}


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block.splitlines()[0])
def test_the_commands_work(block, ros, tmp_path):
    from sensor_msgs.msg import JointState

    from support.graph import upright

    if block.startswith("ros2") and not can_launch():
        pytest.skip(NO_LAUNCH)
    if "tune" in block:
        pytest.importorskip("matplotlib")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    states, processes = ros.listen(JointState, "joint_states"), []
    for program, *words in map(shlex.split, block.splitlines()):
        unseen = {"demo": ["--headless"], "launch": ["rviz:=false"]}.get(words[0], [])
        processes.append(ros.run(*PROGRAMS.get(program, [program]), *words, *unseen, cwd=tmp_path))
    if expected := [text for word, text in OUTPUTS.items() if word in block]:
        assert processes[0].wait() == 0
        assert expected[0] in processes[0].output
        return
    wait_for(lambda: upright(states))
    for process in processes:
        assert process.stop() == 0
        assert "Traceback" not in process.output
