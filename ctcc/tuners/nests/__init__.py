"""Searches the schedules of loop nests, each timed alone on made-up data."""
