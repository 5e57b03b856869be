"""Fixtures for all the tests."""

import gc
import os
import sys

import pytest

# This counts only before numpy loads. Later it would give the tests' nodes another number of
# threads than the tests have, and with it other rounding.
if "numpy" not in sys.modules:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from polestep.ros.startup.discovery import keep_ros_local
from support import NO_LAUNCH, NO_PROGRAM, ROOT

# The tests' libraries make millions of objects, and Python need not look through them so often.
gc.set_threshold(50_000)

keep_ros_local()
os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(ROOT / "test" / "support" / "fastdds.xml")


@pytest.fixture(autouse=True)
def config_home(tmp_path_factory, monkeypatch):
    """Keep every test, and what it starts, out of the user's own config folder."""
    home = tmp_path_factory.mktemp("config-home")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home))
    return home


@pytest.fixture
def ros(tmp_path):
    """A ROS domain of the test's own, with a probe node in it."""
    pytest.importorskip("rclpy")
    from support.ros import Ros

    with Ros(tmp_path) as domain:
        yield domain


@pytest.fixture(scope="module")
def shared_ros(tmp_path_factory):
    """Like `ros`, for a rig that the tests of one file share. One worker runs them all."""
    pytest.importorskip("rclpy")
    from support.ros import Ros

    folder = tmp_path_factory.mktemp("shared-ros")
    with Ros(folder) as domain:
        domain.env["XDG_CONFIG_HOME"] = str(folder / "config-home")
        yield domain


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "shared_ros" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    forbid_skip((yield).get_result())


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    forbid_skip((yield).get_result())


def forbid_skip(report):
    """`make test` installs every Python package, so there a skip for want of one is a failure."""
    if os.environ.get("POLESTEP_NO_SKIPS") and report.skipped:
        reason = str(report.longrepr)
        if NO_LAUNCH not in reason and (NO_PROGRAM not in reason or os.environ.get("CI")):
            report.outcome, report.longrepr = "failed", f"skipped under make test: {reason}"
