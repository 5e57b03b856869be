"""A biped in simulated time whose bridge runs as it does on a computer that is short of CPU."""

import numpy as np


def on_a_busy_computer(biped, seed):
    """Have the bridge miss half of its cycles at random. Return the biped a second later."""
    random, cycle = np.random.default_rng(seed), biped.driver.cycle
    biped.driver.cycle = lambda: {} if random.random() < 0.5 else cycle()
    return biped.run(1)
