"""Move servos safely: the bridge's states, its limits, and what it does about a fault."""
