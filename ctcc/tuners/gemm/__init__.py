"""Matrix multiplication, installed level by level: core, node, cluster, and the routines above it."""
