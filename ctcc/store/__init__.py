"""Measurements in SQLite, and the format in which they are shared."""
