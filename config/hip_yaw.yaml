# The biped with a yaw servo above each hip, so that it turns without sliding.
#   polestep demo biped --physics --params config/hip_yaw.yaml
/**:
  ros__parameters:
    joint_names: [
      l_hip_yaw, l_hip_roll, l_hip_pitch, l_knee, l_ankle_pitch, l_ankle_roll,
      r_hip_yaw, r_hip_roll, r_hip_pitch, r_knee, r_ankle_pitch, r_ankle_roll]
    joints:                   # rad; assumed
      l_hip_yaw: {id: 11, limits: [-0.6, 0.6]}
      r_hip_yaw: {id: 12, limits: [-0.6, 0.6]}
