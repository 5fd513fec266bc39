"""The runner, its cap and store, and the sweep that it serves."""
