"""The campaign that the nest model learns from, and its scores on nests that it never saw."""
