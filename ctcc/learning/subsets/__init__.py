"""Choosing the few columns of a table that say most of what all of them say."""
