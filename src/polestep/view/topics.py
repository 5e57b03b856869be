"""The rigs' topics and joints, as the page, the recorder and the report know them."""

from polestep.biped.joints import JOINTS as BIPED_JOINTS

JOINTS = {"cartpole": ("cart", "pole"), "arm": ("shoulder", "elbow"), "biped": BIPED_JOINTS}
TITLES = {"cartpole": "Cart-pole", "arm": "2-link arm", "biped": "Biped"}
ENERGIES = ("energy/kinetic", "energy/potential", "energy/total", "energy/residual")

# A name with a leading slash is shared by all namespaces.
DESCRIPTIONS = dict.fromkeys(("robot_description", "rig_config"), "std_msgs/msg/String")
# A replay publishes these and the descriptions, so none may be a command.
DISPLAYS = {
    "joint_states": "sensor_msgs/msg/JointState",
    "joint_reference": "sensor_msgs/msg/JointState",
    "markers": "visualization_msgs/msg/MarkerArray",
    **dict.fromkeys(ENERGIES, "std_msgs/msg/Float64"),
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
RECORDED = {
    **DESCRIPTIONS,
    **DISPLAYS,
    "joint_commands": "sensor_msgs/msg/JointState",
    "disturbance": "sensor_msgs/msg/JointState",
    "cart_target": "std_msgs/msg/Float64",
    "tip_target": "geometry_msgs/msg/PointStamped",
    "joint_trajectory": "trajectory_msgs/msg/JointTrajectory",
    "cmd_vel": "geometry_msgs/msg/Twist",
    "motion": "std_msgs/msg/String",
    "foot_goals": "geometry_msgs/msg/PoseArray",
    "foot_targets": "geometry_msgs/msg/PoseArray",
    "odom": "nav_msgs/msg/Odometry",
    "ground_truth": "nav_msgs/msg/Odometry",
    "/clock": "rosgraph_msgs/msg/Clock",
    "/parameter_events": "rcl_interfaces/msg/ParameterEvent",
}


def node_in(namespace: str, status_name: str) -> str | None:
    """Return the node that a line of /diagnostics is about, if it is in this namespace."""
    where, _, node = status_name.rpartition("/")
    return node if where.strip("/") == namespace.strip("/") else None
