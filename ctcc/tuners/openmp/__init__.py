"""Tuning, starting and tracing OpenMP programs."""
