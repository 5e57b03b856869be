/**:
  ros__parameters:
    rate: 50.0                # Hz

/**/krs3301_bridge:
  ros__parameters:
    port: emulator            # or a device, such as /dev/kondo
    baud: 115200
