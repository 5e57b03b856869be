"""Kondo's ICS protocol: its frames, a servo's EEPROM, the serial port and the bus."""
