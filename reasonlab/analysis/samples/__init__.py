"""A table of runs as a sample, and what limits the comparisons that it allows."""
