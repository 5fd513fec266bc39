"""The three wire formats, each in both directions. No I/O."""
