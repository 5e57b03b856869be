"""Turn the choices of `ros2 launch` or `polestep demo` into a config and a list of executables."""

import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from polestep.config.loader import Config, load_config
from polestep.config.rigs import RIGS
from polestep.errors import UserError
from polestep.optional import require


@dataclass(frozen=True)
class Plan:
    """What to start, and with which settings."""

    config: Config
    executables: list[str]
    recorded: bool = False

    def parameters(self, node: str) -> dict[str, Any]:
        """Return a node's parameters for this start. `rig_config` leaves the recording out."""
        parameters = self.config.parameters(node)
        if self.recorded and "wait_for_recorder" in parameters:
            parameters["wait_for_recorder"] = True
        return parameters


def clean_namespace(namespace: str) -> str:
    """Return a namespace without its outer slashes, or raise UserError."""
    name = namespace.strip("/")
    if name and not re.fullmatch(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise UserError(f"namespace is {namespace}; use letters, digits and _, a letter first.")
    return name


def require_page(*more: str) -> None:
    """Raise a UserError that says what to install, unless the browser page can be served."""
    require("The browser page", "viser", "yourdfpy", *more)


def plan(
    rig: str,
    params_file: Path | None = None,
    overrides: Sequence[str] = (),
    *,
    namespace: str = "",
    controller: bool = True,
    physics: bool = False,
    record: bool = False,
    use_sim_time: bool | None = None,
) -> Plan:
    """Check everything that can be checked before a process starts."""
    parts = RIGS[rig]
    if use_sim_time is not None:
        overrides = [*overrides, f"use_sim_time={use_sim_time}"]
    defaults = {"wait_for_controller": controller, "publish_clock": bool(use_sim_time)}

    def load(*more: str) -> Config:
        every = [*overrides, *more]
        return load_config(rig, params_file, every, namespace=namespace, defaults=defaults)

    config = load()
    if physics:
        require("Physics", "mujoco")
        bridge = config.parameters("krs3301_bridge")
        # A saved `rig_config` of a run with physics names the pty of that run, which is replaced.
        if (port := bridge["port"]) != "emulator" and not bridge["emulated"]:
            raise UserError(f"Physics stands in for the servos, so it cannot use {port}. Drop one.")
        link = Path(tempfile.gettempdir(), f"polestep-{os.getpid()}-{namespace.replace('/', '-')}")
        ports = (f"{node}.port={link}" for node in (parts.physics, "krs3301_bridge"))
        config = load(*ports, "krs3301_bridge.emulated=true")
    left_out = ("" if controller else parts.controller, "" if physics else parts.physics)
    return Plan(config, [node for node in parts.nodes if node not in left_out], record)
