"""Runs that take several requests: a tool loop, or a user's solver."""
