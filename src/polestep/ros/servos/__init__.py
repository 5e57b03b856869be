"""What the nodes that drive servos share: `stop` and `enable`, and the link to the bridge."""
