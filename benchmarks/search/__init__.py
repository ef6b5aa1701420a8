"""How good a build `ctcc --explore` finds, beside fixed flags and other tuners."""
