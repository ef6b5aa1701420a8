"""The loop optimiser: reads nests, proves what may be reordered, and generates the code that does it."""
