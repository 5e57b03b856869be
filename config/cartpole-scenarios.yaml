# The standard set of `polestep score cartpole`. docs/teaching.md explains the keys.
# The rail's ends are at 1.2 m, so the limit on cart_travel fails a run that touches one.
scenarios:
  lean:
    seconds: 6
    settings: {initial_state: [0, 0.15, 0, 0]}
    limits: {settled_at: 5, cart_travel: 1.19}
  push:
    seconds: 8
    settings: {initial_state: [0, 0, 0, 0]}
    pushes: [[1.0, {cart: 8}]]
    limits: {settled_at: 7, cart_travel: 1.19}
  move:
    seconds: 8
    settings: {initial_state: [0, 0, 0, 0]}
    targets: [[1.0, {cart: 0.5}]]
    limits: {settled_at: 7, cart_travel: 1.19}
  heavy:                      # the controller is not told of this pole, or of the friction
    seconds: 8
    settings: {initial_state: [0, 0.1, 0, 0]}
    plant: {model.pole_mass: 0.25, model.pole_length: 1.1, model.cart_friction: 0.5}
    limits: {settled_at: 7, cart_travel: 1.19}
  noisy:
    seconds: 6
    seeds: [0, 1]
    settings:
      initial_state: [0, 0.1, 0, 0]
      command_delay: 0.02
      sensor: {encoder_counts: 4096, position_noise: 0.0005, positions_only: true}
    limits: {settled_at: 5, cart_travel: 1.19}
  swing_up:
    seconds: 10
    limits: {settled_at: 9, cart_travel: 1.19}
