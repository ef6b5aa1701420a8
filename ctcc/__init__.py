"""A drop-in wrapper for gcc, clang and nvcc that makes a program faster and keeps its output."""

__version__ = "0.3.0"
