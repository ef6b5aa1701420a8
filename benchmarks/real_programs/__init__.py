"""Real programs from Debian, built and tested with their own build systems."""
