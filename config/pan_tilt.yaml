# A head on two servos: polestep demo servos --params config/pan_tilt.yaml
# It runs on the emulator. For real servos, add: port: /dev/kondo
/**:
  ros__parameters:
    urdf: pan_tilt            # the shipped urdf/pan_tilt.urdf.xacro
    joint_names: [pan, tilt]
    joints:                   # rad; assumed: check where your brackets meet
      pan: {id: 1, limits: [-1.57, 1.57]}     # positive to the left
      tilt: {id: 2, limits: [-1.0, 0.6]}      # positive downward
