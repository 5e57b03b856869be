# The biped bows from the hips.
# Each keyframe has its time in seconds, and an angle for each of the joints.
format: 1
joints: [l_hip_roll, l_hip_pitch, l_knee, l_ankle_pitch, l_ankle_roll,
         r_hip_roll, r_hip_pitch, r_knee, r_ankle_pitch, r_ankle_roll]
keyframes:
  - {time: 0.0, degrees: [  0.0, -39.3,  78.6, -39.3,   0.0,   0.0, -39.3,  78.6, -39.3,   0.0]}  # standing
  - {time: 1.2, degrees: [  0.0, -83.2,  65.2, -17.0,   0.0,   0.0, -83.2,  65.2, -17.0,   0.0]}  # down, with the hips back
  - {time: 1.8, degrees: [  0.0, -83.2,  65.2, -17.0,   0.0,   0.0, -83.2,  65.2, -17.0,   0.0]}  # a pause
  - {time: 3.0, degrees: [  0.0, -39.3,  78.6, -39.3,   0.0,   0.0, -39.3,  78.6, -39.3,   0.0]}  # up
