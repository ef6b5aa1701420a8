"""Measures the shipped training data."""
