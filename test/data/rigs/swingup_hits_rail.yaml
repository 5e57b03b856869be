/**:
  ros__parameters:
    model: {cart_mass: 0.05, pole_mass: 0.005, pole_length: 0.1}
    track_limit: 0.15
    force_limit: 1
