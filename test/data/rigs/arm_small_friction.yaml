/**:
  ros__parameters:
    model: {m1: 0.02, m2: 0.01, l1: 0.06, l2: 0.04, friction1: 0.002, friction2: 0.002}
    torque_limit: [0.18, 0.18]
    rate: 50
