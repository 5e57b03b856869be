/**:
  ros__parameters:
    model: {cart_mass: 5, pole_mass: 1, pole_length: 2, cart_friction: 1, gravity: 10}
