# The standard set of `polestep score arm`. docs/teaching.md explains the keys.
scenarios:
  hold:
    seconds: 4
    targets: [[0.0, {shoulder: 0, elbow: 0}]]
    limits: {settled_at: 3, peak_error: 0.05}
  move:
    seconds: 6
    targets: [[0.0, {shoulder: 1.0, elbow: -0.8}], [3.0, {shoulder: -0.3, elbow: 0.9}]]
    limits: {settled_at: 5.4}
  push:
    seconds: 5
    targets: [[0.0, {shoulder: 0, elbow: 0}]]
    pushes: [[2.0, {shoulder: -6, elbow: -3}]]
    limits: {settled_at: 4.4}
  circle:                     # with no targets, the target goes round the circle
    seconds: 6
    limits: {rms_error: 0.02}
  heavy:                      # the controller is not told of this payload
    seconds: 5
    settings: {ki: 2000}      # which turns on the integral term of our own controller
    plant: {model.payload: 0.2}
    targets: [[0.0, {shoulder: 0.3, elbow: 0.5}]]
    limits: {settled_at: 4.4}
  noisy:
    seconds: 4
    seeds: [0, 1]
    settings:
      command_delay: 0.01
      sensor: {encoder_counts: 16384, position_noise: 0.0001, positions_only: true}
    targets: [[0.0, {shoulder: 0.6, elbow: -0.6}]]
    limits: {settled_at: 3.4}
