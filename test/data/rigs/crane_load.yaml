/**:
  ros__parameters:
    model: {cart_mass: 100, pole_mass: 100, pole_length: 5}
    track_limit: 10
    force_limit: 2000
