"""A setting for each workload."""
