# The cart-pole. Your own file needs only the keys that it changes; docs/cartpole.md lists them all.
/**:                          # shared by the plant, the controller and the URDF
  ros__parameters:
    rate: 200.0               # Hz
    force_limit: 15.0         # N
    track_limit: 1.2          # m, to each side
    model:
      cart_mass: 1.0          # kg
      pole_mass: 0.1          # kg
      pole_length: 1.0        # m, the full length of a uniform rod
      gravity: 9.81           # m/s^2
      cart_friction: 0.0      # N s/m
      pole_friction: 0.0      # N m s

/**/cartpole_sim:
  ros__parameters:
    initial_state: [0.0, 3.141592653589793, 0.0, 0.0]   # x, angle and their rates: hanging

/**/cartpole_lqr:
  ros__parameters:
    q: [10.0, 100.0, 1.0, 1.0]
    r: 0.1
    swing_up: true
