"""What is stored about a robot's servos: zeros, signs, fingerprints and EEPROM backups."""
