"""Read any URDF: its file, its tree of links, and its shapes. Nothing here knows a rig."""
