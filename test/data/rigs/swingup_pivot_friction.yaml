/**:
  ros__parameters:
    model: {cart_mass: 1.206, pole_mass: 0.127, pole_length: 0.3365, cart_friction: 5.4, pole_friction: 0.0024}
    track_limit: 0.407
    force_limit: 10
