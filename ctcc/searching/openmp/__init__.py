"""The settings that start an OpenMP program, for every tuner that runs one."""
