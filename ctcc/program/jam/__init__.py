"""Unroll-and-jam as a rewrite of the text. docs/unroll-and-jam.md explains why it is safe."""
