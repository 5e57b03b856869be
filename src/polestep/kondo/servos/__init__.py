"""The rig of any Kondo servos: the bridge, a player, and the user's URDF if there is one."""
