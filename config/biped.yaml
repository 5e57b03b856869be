# The biped. Your own file needs only the keys that it changes; docs/biped.md lists them all.
# After a change, `polestep preflight --params FILE` says whether the motions still fit.
/**:                          # shared by the nodes and the URDF
  ros__parameters:
    rate: 50.0                # Hz
    crouch: 0.024             # m below full height when standing, which puts the hips at 0.18 m
    model:                    # m, from axis to axis down one leg
      hip_offset: 0.038
      thigh: 0.053
      shank: 0.053
      ankle_offset: 0.038     # these two are known only as their sum; the split is inferred
      sole: 0.022
    body:                     # assumed: measure your own
      hip_width: 0.065        # m
      mass: 0.2               # kg, everything above the hip servos
      mass_height: 0.04       # m above the hips
      mass_offset: [0.0, 0.0] # m, forward and to the left
      sole_length: 0.09       # m
      sole_width: 0.05        # m
      sole_mass: 0.01         # kg
    servo:                    # assumed: not confirmed from Kondo's data sheet
      mass: 0.026             # kg
      gain: 8.0               # N m/rad
      stall_torque: 0.59      # N m
      no_load_speed: 7.5      # rad/s
      rotor_inertia: 0.0008   # kg m^2
      backlash: 0.01745       # rad: 1 degree. With these three at 0, the servos are ideal.
      dead_band: 0.00349      # rad: 0.2 degrees, either way
      friction: 0.02          # N m
    joints:                   # rad; assumed: check where your frame's brackets meet
      l_hip_roll: {limits: [-0.7, 0.7]}
      l_hip_pitch: {limits: [-1.7, 1.2]}
      l_knee: {limits: [0.0, 2.3]}
      l_ankle_pitch: {limits: [-1.7, 1.2]}
      l_ankle_roll: {limits: [-0.7, 0.7]}
      r_hip_roll: {limits: [-0.7, 0.7]}
      r_hip_pitch: {limits: [-1.7, 1.2]}
      r_knee: {limits: [0.0, 2.3]}
      r_ankle_pitch: {limits: [-1.7, 1.2]}
      r_ankle_roll: {limits: [-0.7, 0.7]}

/**/biped_motion:
  ros__parameters:
    motion: stand             # or sway, squat, foot, march
    gait:
      step_time: 0.3          # s
      lift: 0.012             # m
      max_speed: 0.15         # m/s, forward and back
      max_side_speed: 0.06    # m/s

/**/leg_ik:
  ros__parameters:
    approximate: false        # true for motions that were tuned on hobby firmware's formula

/**/krs3301_bridge:
  ros__parameters:
    port: emulator            # or a device, such as /dev/kondo
    baud: 115200
    on_exit: hold             # or free: go limp when the bridge ends
    allow_uncalibrated: false
    max_speed: 7.5            # rad/s

/**/biped_sim:
  ros__parameters:
    floor_friction: 0.8       # assumed
