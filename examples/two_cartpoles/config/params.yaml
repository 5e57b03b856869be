/**:                          # for both rigs: every node, yours too, and the URDFs
  ros__parameters:
    model: {pole_length: 0.8}

/left/cartpole_lqr:
  ros__parameters:
    r: 0.5

/right/cartpole_sim:
  ros__parameters:
    initial_state: [0.0, 0.15, 0.0, 0.0]   # a lean, since my_controller cannot swing up
    wait_for_controller: true

/**/my_controller:
  ros__parameters:
    poles: [-1.5, -2.0, -5.0, -6.0]        # 1/s
