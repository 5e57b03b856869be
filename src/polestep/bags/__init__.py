"""Record a rig as a rosbag2, read one back, and turn it into a report or a replay."""
