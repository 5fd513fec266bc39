"""The three wire formats: a request body out, deltas and usage in. No I/O."""
