"""What the nodes share: parameters, diagnostics, spinning, the joint channel and `stop`."""
