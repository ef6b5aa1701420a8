"""Numerical programs from Debian: what plain compiles and `ctcc tune` gain on them."""
