"""The things that are tuned, each a space and a workload."""
