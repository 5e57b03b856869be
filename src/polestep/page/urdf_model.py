"""Draw a URDF in viser, with one mesh for each rigid body.

viser's own ViserUrdf sets every joint in every frame, fixed ones too, which takes most of a core
for a robot with ten joints.
"""

import math
from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import trimesh
import viser

from polestep.numerics.arrays import Array
from polestep.simulation.urdf.shapes import Reach, Shapes
from polestep.simulation.urdf.tree import KinematicTree, UrdfJoint
from polestep.simulation.urdf.visuals import Box, Cylinder, Geometry, Sphere, Visual, read_visuals

_transforms: Any = trimesh.transformations  # which has no type hints


def place(handle: viser.SceneNodeHandle, pose: Array) -> None:
    """Give a node of the scene a 4 × 4 pose in its parent node."""
    handle.wxyz = _transforms.quaternion_from_matrix(pose)
    handle.position = pose[:3, 3]


class UrdfModel:
    """The robot in the 3-D view. A bad URDF or mesh raises whatever its parser raises.

    Attributes:
        values: The position (rad or m) of each joint that moves and mimics no other, by its name.
    """

    def __init__(self, text: str, hidden_links: Container[str] = ()) -> None:
        self._text = text
        self._hidden_links = hidden_links
        self._tree = KinematicTree.from_text(text)
        self._attachments = self._tree.attachments()
        self.values = {joint.name: 0.0 for joint in self._tree.independent_joints}

        self._meshes: dict[str, list[trimesh.Trimesh]] = {}  # of each body, in the body's frame
        for visual in read_visuals(self._tree, hidden_links):
            body, link_in_body = self._attachments[visual.link]
            for mesh in _coloured_meshes(visual):
                mesh.apply_transform(link_in_body @ visual.origin)
                self._meshes.setdefault(body, []).append(mesh)

        self._frames: dict[str, viser.FrameHandle] = {}  # that each joint moves, by its name
        self._shown: dict[UrdfJoint, float] = {}  # the position of each of those frames

    def bounds(self, values: Mapping[str, float]) -> Array:
        """Return the lowest and the highest corner (2 × 3, in m) with some joints at `values`.

        Raises ValueError if the URDF has nothing to draw.
        """
        poses = self._tree.link_poses({**self.values, **values})
        vertices = []
        for body, meshes in self._meshes.items():
            for mesh in meshes:
                vertices.append(trimesh.transform_points(mesh.vertices, poses[body]))
        if not vertices:
            raise ValueError("it has no <visual> that can be drawn")
        points = np.vstack(vertices)
        return np.array([points.min(axis=0), points.max(axis=0)])

    def reach(self) -> Reach:
        """Return the box that it sweeps within its joints' limits."""
        return Shapes(self._text, self._hidden_links).reach()

    def add_to(self, scene: viser.SceneApi, root: str) -> None:
        """Add the robot to the scene, under the node named `root`."""
        nodes = {self._tree.root: root}
        for body, meshes in self._meshes.items():
            node = self._add_body(scene, body, nodes)
            for index, mesh in enumerate(_joined(meshes)):
                scene.add_mesh_trimesh(f"{node}/mesh{index}", mesh)
        self.move({})  # a joint that mimics another may not start at 0

    def move(self, values: Mapping[str, float]) -> None:
        """Set some joints' positions. Only the frames that have moved are sent to the browser."""
        self.values.update(values)
        for joint, shown in self._shown.items():
            position = joint.position_in(self.values)
            if position == shown:
                continue
            self._shown[joint] = position
            frame = self._frames[joint.name]
            if joint.slides:
                frame.position = position * joint.axis
            else:
                frame.wxyz = np.append(math.cos(position / 2), math.sin(position / 2) * joint.axis)

    def locate(self, frame: str) -> Array:
        """Return the 4 × 4 pose of a TF frame in the fixed frame.

        A frame that is no link of the URDF is taken to be the fixed frame.
        """
        if not self.has_parent(frame):
            return np.eye(4)
        return self._tree.link_pose(_link_name(frame), self.values)

    def has_parent(self, frame: str) -> bool:
        """Return whether a TF frame is a joint's child link, and so is not the fixed frame."""
        return self._tree.parent_joint(_link_name(frame)) is not None

    def _add_body(self, scene: viser.SceneApi, body: str, nodes: dict[str, str]) -> str:
        """Add the frames from the root out to a body, and return the name of the last.

        Each moving joint gets two frames: its fixed mounting, and in that one the frame that it
        moves. `nodes` has the name of each body that is in the scene so far.
        """
        for joint in self._tree.chain(body):
            if not joint.moves or joint.child in nodes:
                continue
            parent = self._attachments[joint.parent]
            mounting = scene.add_frame(f"{nodes[parent.body]}/{len(nodes)}", show_axes=False)
            place(mounting, parent.pose @ joint.origin)
            nodes[joint.child] = f"{mounting.name}/body"
            self._frames[joint.name] = scene.add_frame(nodes[joint.child], show_axes=False)
            self._shown[joint] = 0.0
        return nodes[body]


def _link_name(frame: str) -> str:
    """Return a TF frame's name without its namespace."""
    return frame.rpartition("/")[2]


def _coloured_meshes(visual: Visual) -> list[trimesh.Trimesh]:
    """Return a visual's meshes in its own frame. One with a texture keeps that."""
    meshes = _meshes(visual.geometry)
    for mesh in meshes:
        if visual.colour is not None and isinstance(mesh.visual, trimesh.visual.ColorVisuals):
            mesh.visual.face_colors = (255 * visual.colour).astype(np.uint8)
    return meshes


def _meshes(geometry: Geometry) -> list[trimesh.Trimesh]:
    if isinstance(geometry, Box):
        return [trimesh.creation.box(geometry.size)]
    if isinstance(geometry, Cylinder):
        return [trimesh.creation.cylinder(geometry.radius, geometry.length)]
    if isinstance(geometry, Sphere):
        return [trimesh.creation.icosphere(radius=geometry.radius)]
    scene: Any = trimesh.load(geometry.path, force="scene", ignore_broken=True)
    meshes = [part for part in scene.dump() if isinstance(part, trimesh.Trimesh)]
    for mesh in meshes:
        mesh.apply_transform(np.diag([*geometry.scale, 1.0]))
    return meshes


def _joined(meshes: list[trimesh.Trimesh]) -> list[trimesh.Trimesh]:
    """Join the meshes that have no texture into one, which the browser draws faster."""
    plain = []
    textured = []
    for mesh in meshes:
        if isinstance(mesh.visual, trimesh.visual.TextureVisuals):
            textured.append(mesh)
        else:
            plain.append(mesh)
    if not plain:
        return textured
    joined: Any = trimesh.util.concatenate(plain)
    return [joined, *textured]
