"""The compile path: parse, classify, plan, render, run."""
