"""Properties of the machine that will run the program."""
