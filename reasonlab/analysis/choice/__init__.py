"""Which setting to use."""
