"""The measurements behind the MPI model and its figures."""
