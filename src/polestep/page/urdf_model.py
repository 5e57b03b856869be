"""A URDF in viser, with one mesh for each rigid body.

viser's own ViserUrdf sets every joint in every frame, fixed ones too, which takes most of a core
for a robot with ten joints.
"""

import io
import math
from collections import defaultdict
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import trimesh
import viser
import yourdfpy

from polestep.numerics.arrays import Array
from polestep.simulation.urdf.files import find_mesh
from polestep.simulation.urdf.shapes import Reach, Shapes

_transforms: Any = trimesh.transformations


def place(handle: Any, pose: Array) -> None:
    """Give a node of the scene a pose, as a 4 × 4 matrix."""
    handle.wxyz, handle.position = _transforms.quaternion_from_matrix(pose), pose[:3, 3]


class UrdfModel:
    """`values` has the position of each joint that moves."""

    def __init__(self, text: str, hidden_links: Container[str] = ()) -> None:
        description = yourdfpy.URDF.load(
            io.BytesIO(text.encode()), build_scene_graph=False, load_meshes=False
        ).robot
        for link in description.links:
            shown = [] if link.name in hidden_links else link.visuals
            link.visuals = [visual for visual in shown if _can_be_drawn(visual)]
        for joint in description.joints:
            joint.axis = joint.axis / (np.linalg.norm(joint.axis) or 1.0)
        self._urdf = yourdfpy.URDF(
            description, filename_handler=lambda fname: str(find_mesh(fname))
        )
        self._text, self._hidden_links = text, hidden_links
        self._above = {joint.child: joint for joint in description.joints}
        self.values = dict.fromkeys(self._urdf.actuated_joint_names, 0.0)
        self._frames: dict[str, viser.FrameHandle] = {}

    def bounds(self, values: Mapping[str, float]) -> Array:
        """Return the lowest and the highest corner in a pose."""
        self._urdf.update_cfg({**self.values, **values})
        corners = np.array(self._urdf.scene.bounds)
        self._urdf.update_cfg(self.values)
        return corners

    def reach(self) -> Reach:
        """Return the box that it sweeps within its joints' limits."""
        return Shapes(self._text, self._hidden_links).reach()

    def add_to(self, scene: viser.SceneApi, root: str) -> None:
        """Build the nodes, with every joint at zero."""
        urdf, names, meshes = self._urdf, {self._urdf.base_link: root}, defaultdict(list)
        urdf.update_cfg(dict.fromkeys(self.values, 0.0))

        def add_body(link: str) -> str:
            if link not in names:
                joint = self._above[link]
                parent = self._body(joint.parent)
                mount = scene.add_frame(f"{add_body(parent)}/{len(names)}", show_axes=False)
                place(mount, urdf.get_transform(link, parent))
                names[link] = f"{mount.name}/body"
                self._frames[joint.name] = scene.add_frame(names[link], show_axes=False)
            return names[link]

        for node in urdf.scene.graph.nodes_geometry:
            body = self._body(urdf.scene.graph.transforms.parents[node])
            mesh = urdf.scene.geometry[urdf.scene.graph[node][1]].copy()
            meshes[body].append(mesh.apply_transform(urdf.get_transform(node, body)))
        for body, parts in meshes.items():
            plain = [part for part in parts if part.visual.kind != "texture"]
            textured = [part for part in parts if part.visual.kind == "texture"]
            joined: list[Any] = [trimesh.util.concatenate(plain)] if plain else []
            for index, mesh in enumerate(joined + textured):
                scene.add_mesh_trimesh(f"{add_body(body)}/mesh{index or ''}", mesh)

    def move(self, values: Mapping[str, float]) -> None:
        """Send the joints that have changed."""
        for name, value in values.items():
            if value != self.values[name] and name in self._frames:
                joint, frame = self._urdf.joint_map[name], self._frames[name]
                if joint.type == "prismatic":
                    frame.position = value * joint.axis
                else:
                    frame.wxyz = np.append(math.cos(value / 2), math.sin(value / 2) * joint.axis)
            self.values[name] = value

    def locate(self, frame: str) -> Array:
        """Return a link's pose in the fixed frame. Any other name is taken for the fixed frame."""
        pose, link = np.eye(4), frame.rpartition("/")[2]
        while joint := self._above.get(link):
            value = self.values.get(joint.name, 0.0)
            if value and joint.type == "prismatic":
                pose[:3, 3] += value * joint.axis
            elif value:
                pose = _transforms.rotation_matrix(value, joint.axis) @ pose
            pose, link = pose if joint.origin is None else joint.origin @ pose, joint.parent
        return pose

    def has_parent(self, frame: str) -> bool:
        """Return whether a frame is a link that hangs on a joint, and so not the fixed frame."""
        return frame.rpartition("/")[2] in self._above

    def _body(self, link: str) -> str:
        """Return the first link, from this one up, that a joint moves; or else the root."""
        while link in self._above and self._above[link].name not in self.values:
            link = self._above[link].parent
        return link


def _can_be_drawn(visual: Any) -> bool:
    """A bag from another machine may name meshes that are not here."""
    return not visual.geometry.mesh or bool(find_mesh(visual.geometry.mesh.filename))
