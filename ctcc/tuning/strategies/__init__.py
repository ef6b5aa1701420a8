"""Strategies only propose settings and hear how they did; building and timing live elsewhere."""
