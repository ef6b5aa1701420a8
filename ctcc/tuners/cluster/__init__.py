"""What `--explore` and `tune` send to a cluster, do there, and bring back."""
