# Any Kondo servos. Your own file names the joints, as pan_tilt.yaml does; see docs/servos.md.
/**:                          # shared by the bridge and the player
  ros__parameters:
    rate: 50.0                # Hz
    max_speed: 7.5            # rad/s
    port: emulator            # or a device, such as /dev/kondo
    baud: 115200
    on_exit: hold             # or free: go limp when the bridge ends
