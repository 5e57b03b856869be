"""From a rig's YAML to checked settings and a URDF, for the launch files and the command alike."""
