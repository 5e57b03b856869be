# The biped kicks with its right foot. Mirrored, it kicks with its left.
# Each keyframe has its time in seconds, and an angle for each of the joints.
format: 1
joints: [l_hip_roll, l_hip_pitch, l_knee, l_ankle_pitch, l_ankle_roll,
         r_hip_roll, r_hip_pitch, r_knee, r_ankle_pitch, r_ankle_roll]
keyframes:
  - {time: 0.0, degrees: [  0.0, -39.3,  78.6, -39.3,   0.0,   0.0, -39.3,  78.6, -39.3,   0.0]}  # standing
  - {time: 0.9, degrees: [-13.5, -35.3,  70.6, -35.3,  13.5, -13.5, -35.3,  70.6, -35.3,  13.5]}  # the weight on the left
  - {time: 1.3, degrees: [-13.5, -35.3,  70.6, -35.3,  13.5, -15.4, -50.7, 101.4, -50.7,  15.4]}  # the foot up
  - {time: 1.8, degrees: [-13.5, -35.3,  70.6, -35.3,  13.5, -15.4, -22.0,  92.1, -70.2,  15.4]}  # back
  - {time: 2.1, degrees: [-13.5, -32.6,  70.4, -37.9,  13.5, -15.4, -74.5,  75.7,  -1.2,  15.4]}  # the kick
  - {time: 2.7, degrees: [-13.5, -35.3,  70.6, -35.3,  13.5, -14.9, -47.2,  94.5, -47.2,  14.9]}  # in
  - {time: 3.1, degrees: [-13.5, -35.3,  70.6, -35.3,  13.5, -13.5, -35.3,  70.6, -35.3,  13.5]}  # down
  - {time: 4.0, degrees: [  0.0, -39.3,  78.6, -39.3,   0.0,   0.0, -39.3,  78.6, -39.3,   0.0]}  # standing
