"""`ctcc tune`: a whole project, built by its own build system."""
