/**:                          # the controller knows of these
  ros__parameters:
    command_delay: 0.02       # s
    sensor:
      encoder_counts: 4096
      positions_only: true

/**/cartpole_sim:             # but not of this
  ros__parameters:
    model: {pole_mass: 0.13, cart_friction: 0.2}
