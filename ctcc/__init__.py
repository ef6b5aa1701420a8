"""A drop-in wrapper for gcc, clang and nvcc that learns which flags make a program fast."""

__version__ = "0.3.0"
