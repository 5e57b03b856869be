"""From a wanted velocity or pose to footsteps and the path of the body, and odometry."""
