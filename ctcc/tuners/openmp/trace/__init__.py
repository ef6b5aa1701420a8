"""Recording what each thread of an OpenMP program does, and what that adds up to."""
