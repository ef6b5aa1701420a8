"""MPI run-time parameters: profile an application, then search for them or predict them."""
